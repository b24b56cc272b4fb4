// What the C API's images and decoders are.
#pragma once

#include "core/api/backend_choice.h"
#include "core/api/c/boundary.h"
#include "core/base/host.h"
#include "core/image/mosaic.h"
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
  // Throws for a mosaic.
  const jp2cuda::Image& picture() const {
    if (!image) jp2cuda::fail(jp2cuda::Code::bad_request, "a mosaic has no headers of its own");
    return *image;
  }

  // One or the other.
  std::optional<jp2cuda::Image> image;
  std::shared_ptr<const jp2cuda::Mosaic> mosaic;
};

struct jp2cuda_decoder {
  std::shared_ptr<jp2cuda::c_api::SharedDecoder> shared;
};
// NOLINTEND(readability-identifier-naming)
