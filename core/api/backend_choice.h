// Which backend a Config comes to on this host.
#pragma once

#include "core/device/device.h"

namespace jp2cuda {

struct BackendChoice {
  Backend backend;
  std::shared_ptr<Device> device;  // null for the cpu backend
  std::string description;
};

// As the public resolve() and probe(), but they throw.
Backend resolve_backend(Backend backend);
void require_usable(Backend backend);

BackendChoice choose_backend(const Config& config);

}  // namespace jp2cuda
