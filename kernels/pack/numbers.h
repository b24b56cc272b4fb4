// Codes of different depths, and floats of IEEE 754, on the host or the device.
#pragma once

#include <cmath>
#include <cstring>

#include "kernels/types.h"

namespace jp2cuda::kernels {

JP2_SHARED_CODE constexpr u32 largest_code(u32 depth) { return u32((u64(1) << depth) - 1); }

// Changes a value's depth so that full scale stays full scale.
JP2_SHARED_CODE u32 stretch(u32 value, u32 from, u32 to) {
  if (from >= to) return value >> (from - to);
  if (from + to <= 32) return (value * largest_code(to) + largest_code(from) / 2) / largest_code(from);
  value <<= to - from;
  JP2_NO_UNROLL
  for (u32 filled = from; filled < to; filled *= 2) value |= value >> filled;
  return value;
}

// Changes a colour's depth: by a shift, except that very few bits would then never reach white.
JP2_SHARED_CODE u32 rescale(u32 value, u32 from, u32 to) {
  return from >= 8 && from < to ? value << (to - from) : stretch(value, from, to);
}

// Clamps to 0 to 1. NaN gives 0.
JP2_SHARED_CODE float saturated(float value) {
#ifdef __CUDA_ARCH__
  return __saturatef(value);
#else
  return clamped(value, 0.0F, 1.0F);
#endif
}

JP2_SHARED_CODE u32 rounded_code(float value, u32 depth) {
#ifdef __CUDA_ARCH__
  return lesser(__float2uint_rn(value), largest_code(depth));
#else
  return u32(lesser<i64>(i64(std::rint(clamped(value, 0.0F, 0x1p32F))), largest_code(depth)));
#endif
}

JP2_SHARED_CODE u32 bits_of(float value) {
  u32 bits;
  memcpy(&bits, &value, sizeof(bits));
  return bits;
}

JP2_SHARED_CODE float float_of(u32 bits) {
  float value;
  memcpy(&value, &bits, sizeof(value));
  return value;
}

namespace half {
constexpr u32 kSign = 0x8000;
constexpr u32 kInfinity = 0x7C00;
constexpr u32 kNan = 0x7E00;
constexpr u32 kMinNormal = 0x0400;
constexpr u32 kDroppedBits = 13;               // of a float's mantissa
constexpr u32 kBiasChange = (127 - 15) << 23;  // of a float's exponent
}  // namespace half

JP2_SHARED_CODE float from_half(u32 bits) {
  const u32 magnitude = bits & (half::kSign - 1);
  const u32 rebias = magnitude < half::kInfinity ? half::kBiasChange : 2 * half::kBiasChange;
  const float value = magnitude < half::kMinNormal ? float(magnitude) * 0x1p-24F
                                                   : float_of((magnitude << half::kDroppedBits) + rebias);
  return bits & half::kSign ? -value : value;
}

// To the nearest, and ties to even.
JP2_SHARED_CODE u32 to_half(float value) {
#ifdef __CUDA_ARCH__
  u16 rounded;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(rounded) : "f"(value));
  return rounded;
#else
  const u32 sign = (bits_of(value) >> 16) & half::kSign;
  const float magnitude = fabsf(value);
  if (magnitude < 0x1p-14F) return sign | u32(rintf(magnitude * 0x1p24F));
  if (!(magnitude < 65520)) return sign | (magnitude >= 65520 ? half::kInfinity : half::kNan);
  const u32 bits = bits_of(magnitude) - half::kBiasChange;
  const u32 rounding = largest_code(half::kDroppedBits - 1) + ((bits >> half::kDroppedBits) & 1);
  return sign | ((bits + rounding) >> half::kDroppedBits);
#endif
}

}  // namespace jp2cuda::kernels
