// What the host has to offer this process. In a container, that is what its control group allows.
#pragma once

#include <filesystem>
#include <optional>

#include "core/base/process_mark.h"

namespace jp2cuda {

// The tightest limits of the process's control groups and their ancestors, of either version.
struct ControlGroupLimits {
  std::optional<u64> memory;
  std::optional<u32> cores;  // rounded up

  // `root` holds proc/ and sys/.
  static ControlGroupLimits read(const std::filesystem::path& root = "/");
};

u32 available_cores();
u64 available_memory();

}  // namespace jp2cuda
