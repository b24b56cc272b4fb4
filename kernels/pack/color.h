// Colour arithmetic for one pixel, on the host or the device.
#pragma once

#include <cmath>

#include "kernels/pack_jobs.h"

namespace jp2cuda::kernels {

struct Color {
  float v[3];
};

JP2_SHARED_CODE Color apply(const Affine& affine, const Color& in) {
  Color out;
  JP2_UNROLL
  for (int i = 0; i < 3; ++i) {
    out.v[i] =
        affine.m[i][0] * in.v[0] + affine.m[i][1] * in.v[1] + affine.m[i][2] * in.v[2] + affine.m[i][3];
  }
  return out;
}

JP2_SHARED_CODE float power(float base, float exponent) { return exp2f(exponent * log2f(base)); }

// Cinema code values have a gamma of 2.6, and reach 52.37 cd/m2 where reference white has 48.
JP2_SHARED_CODE Color cinema_xyz_to_srgb(const Color& coded) {
  constexpr Affine kXyzToLinearSrgb{{{3.2404542F, -1.5371385F, -0.4985314F, 0},
                                     {-0.9692660F, 1.8760108F, 0.0415560F, 0},
                                     {0.0556434F, -0.2040259F, 1.0572252F, 0}}};
  Color xyz;
  JP2_UNROLL
  for (int i = 0; i < 3; ++i) xyz.v[i] = power(coded.v[i], 2.6F) * (52.37F / 48);
  Color rgb = apply(kXyzToLinearSrgb, xyz);
  JP2_UNROLL
  for (float& value : rgb.v) {
    const float linear = clamped(value, 0.0F, 1.0F);
    value = linear <= 0.0031308F ? 12.92F * linear : 1.055F * power(linear, 1 / 2.4F) - 0.055F;
  }
  return rgb;
}

// The plain subtractive model; a press profile is not applied.
JP2_SHARED_CODE Color cmyk_to_rgb(const Color& cmy, float black) {
  return {{(1 - cmy.v[0]) * (1 - black), (1 - cmy.v[1]) * (1 - black), (1 - cmy.v[2]) * (1 - black)}};
}

JP2_SHARED_CODE constexpr u32 largest_code(u32 depth) { return (1U << depth) - 1; }

// Changes a value's depth so that full scale stays full scale.
JP2_SHARED_CODE u32 stretch(u32 value, u32 from, u32 to) {
  if (from >= to) return value >> (from - to);
  return (value * largest_code(to) + largest_code(from) / 2) / largest_code(from);
}

// Changes a colour's depth: by a shift, except that very few bits would then never reach white.
JP2_SHARED_CODE u32 rescale(u32 value, u32 from, u32 to) {
  return from >= 8 && from < to ? value << (to - from) : stretch(value, from, to);
}

}  // namespace jp2cuda::kernels
