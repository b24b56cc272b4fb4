// What the C API's images and decoders are.
#pragma once

#include "core/api/backend_choice.h"
#include "core/api/c/boundary.h"
#include "core/base/host.h"
#include "core/schedule/shared_queues.h"
#include "jp2cuda/color.h"

namespace jp2cuda::c_api {

// A decoder, which its jobs share with its handle.
struct SharedDecoder {
  explicit SharedDecoder(const Config& config);

  // Throws in a forked child, where even the locks may be held by threads that do not exist.
  void require_own_process() const;

  const ProcessMark process;
  const BackendChoice choice;
  const ColorManager colors;
  const std::shared_ptr<JobQueue> queue;
  Account account;
};

}  // namespace jp2cuda::c_api

// NOLINTBEGIN(readability-identifier-naming)
struct jp2cuda_image {
  jp2cuda::Image image;
};

struct jp2cuda_decoder {
  std::shared_ptr<jp2cuda::c_api::SharedDecoder> shared;
};
// NOLINTEND(readability-identifier-naming)
