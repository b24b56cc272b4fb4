// From decoded magnitude bits to a coefficient (T.800 Annex E, and Annex H for the ROI shift).
#pragma once

#include "kernels/types.h"

namespace jp2cuda::kernels {

struct Dequantizer {
  float half_step;  // 0: reversible
  u32 roi_shift;
  bool is_narrow;  // the wavelet then multiplies by the half step

  // `bits` are the magnitude's bits from `plane` upward. A value that is not zero is placed in the middle
  // of the interval that the undecoded planes leave open.
  JP2_DEVICE u32 operator()(u32 bits, u32 plane, bool negative) const {
    u32 doubled = bits ? (2 * bits + 1) << plane : 0;
    if (roi_shift && (doubled >> 1) >> roi_shift) doubled = (doubled >> roi_shift) | (plane <= roi_shift);
    if (half_step == 0) return negative ? 0 - (doubled >> 1) : doubled >> 1;
    if (is_narrow) return negative ? 0 - doubled : doubled;
    return __float_as_uint(float(doubled) * (negative ? -half_step : half_step));
  }
};

}  // namespace jp2cuda::kernels
