// From decoded magnitude bits to a coefficient (T.800 Annex E, and Annex H for the ROI shift).
#pragma once

#include "kernels/bits.cuh"

namespace jp2cuda::kernels {

struct Dequantizer {
  float half_step;  // 0: reversible
  u32 roi_shift;
  bool is_narrow;  // the wavelet then multiplies by the half step

  // `bits` are the magnitude's bits from `plane` upward. A value that is not zero is placed in the middle
  // of the interval that the undecoded planes leave open.
  JP2_DEVICE u32 operator()(u32 bits, u32 plane, bool negative) const {
    u32 values[] = {bits ? 2 * bits + 1 : 0};
    finish(values, plane, [&](int) { return negative; });
    return values[0];
  }

  // The same for magnitudes that already end in the bit for that middle. Each step is chosen once for all.
  template <int kCount, class IsNegative>
  JP2_DEVICE void finish(u32 (&values)[kCount], u32 plane, IsNegative is_negative) const {
    const auto change = [&](auto step) {
      JP2_UNROLL
      for (int i = 0; i < kCount; ++i) values[i] = step(values[i], i);
    };
    change([&](u32 value, int) { return value << plane; });
    if (roi_shift) {
      change([&](u32 doubled, int) {
        return (doubled >> 1) >> roi_shift ? (doubled >> roi_shift) | (low_bits(doubled, roi_shift) != 0)
                                           : doubled;
      });
    }
    if (half_step == 0) change([](u32 doubled, int) { return doubled >> 1; });
    change([&](u32 value, int i) { return is_negative(i) ? 0 - value : value; });
    if (half_step != 0 && !is_narrow) {
      change([&](u32 value, int) { return __float_as_uint(float(i32(value)) * half_step); });
    }
  }
};

}  // namespace jp2cuda::kernels
