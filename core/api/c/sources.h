// Opening what a jp2cuda_source names: memory, a path, or the caller's reader.
#pragma once

#include "jp2cuda/image.h"
#include "jp2cuda/jp2cuda_c.h"

namespace jp2cuda::c_api {

// The source's `release` is called once the image is gone, or before this throws.
Image open_source(const jp2cuda_source& source);

}  // namespace jp2cuda::c_api
