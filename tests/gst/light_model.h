// Conversions of transfer and primaries in double precision, straight from BT.1886, BT.2100, BT.2390, sRGB
// and SMPTE ST 428-1. It shares nothing with the decoder.
#pragma once

#include "tests/gst/color_model.h"

namespace jp2cuda::testing {

// From one's R'G'B' to the other's. An unknown transfer is cinema's. No white is adapted.
Triple convert_light(const Triple& signal, const GstVideoColorimetry& from, const GstVideoColorimetry& to,
                     double mastering_peak = 1000);

}  // namespace jp2cuda::testing
