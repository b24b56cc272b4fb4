// What each output format should hold, in double precision, straight from the definitions of BT.601, BT.709,
// sRGB and the cinema encoding. It shares nothing with the decoder.
#pragma once

#include "tests/support/pipeline.h"

namespace jp2cuda::testing {

using Triple = std::array<double, 3>;

// By matrix and range alone, and with no clipping.
Triple rgb_from_codes(Triple codes, u32 depth, const GstVideoColorimetry& colorimetry);
Triple codes_from_rgb(const Triple& rgb, const GstVideoInfo& frame);

struct Source {
  Recipe recipe;
  ColorSpace space;
  bool full_range = false;  // for YCbCr, whose matrix is BT.601
};

// The channels of `frame`, by its own format and colorimetry, and whether they should be exact.
std::pair<Planes, bool> expected_channels(const Source& source, const GstVideoInfo& frame);

}  // namespace jp2cuda::testing
