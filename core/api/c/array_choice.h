// What a jp2cuda_selection asks of an image: which pixels, and which channels in what colours.
#pragma once

#include "jp2cuda/array.h"
#include "jp2cuda/jp2cuda_c.h"

namespace jp2cuda::c_api {

struct ArrayChoice {
  // Throws if the selection does not suit the image.
  ArrayChoice(const Image& image, const jp2cuda_selection* given_selection);

  Selection selection;
  ArrayPlan plan;
  jp2cuda_shape shape{};
};

}  // namespace jp2cuda::c_api
