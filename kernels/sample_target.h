// Where finished samples go: one channel of a plane, which may interleave several.
#pragma once

#include "kernels/pack/numbers.h"

namespace jp2cuda::kernels {

struct SampleTarget {
  u8* origin;  // null: nobody wants these samples
  u64 pitch;
  i32 offset;  // added to every value...
  u8 shift;    // ...which then moves left by this many bits
  u8 bytes;    // of one sample: 1, 2 or 4
  u16 step;    // bytes from one sample to the next

  JP2_SHARED_CODE u8* at(u32 x, u32 y) const { return origin + y * pitch + u64(x) * step; }
  JP2_SHARED_CODE u32 encode(i32 value) const { return (u32(value) + u32(offset)) << shift; }

  JP2_SHARED_CODE void write(u8* place, u32 code) const {
    if (bytes == 1) {
      *place = u8(code);
    } else if (bytes == 2) {
      *reinterpret_cast<u16*>(place) = u16(code);
    } else {
      *reinterpret_cast<u32*>(place) = code;
    }
  }

  JP2_SHARED_CODE void store(u32 x, u32 y, i32 value) const { write(at(x, y), encode(value)); }

  JP2_SHARED_CODE u32 load(u32 x, u32 y) const {
    const u8* place = at(x, y);
    if (bytes == 1) return *place;
    return bytes == 2 ? *reinterpret_cast<const u16*>(place) : *reinterpret_cast<const u32*>(place);
  }
};

// For a target of floats, which has 2 or 4 bytes a sample.
struct FloatScale {
  JP2_SHARED_CODE float apply(float value) const { return value * scale + offset; }

  float scale = 1;
  float offset = 0;
};

JP2_SHARED_CODE u32 float_code(const SampleTarget& target, const FloatScale& scale, float value) {
  const float scaled = scale.apply(value);
  return target.bytes == 2 ? to_half(scaled) : bits_of(scaled);
}

// A component's samples, centred on zero as the wavelet leaves them, are clamped to their depth and stored.
struct ComponentTarget {
  SampleTarget samples;
  i32 half_range;  // 2^31 wraps, so it and the offset are reckoned with as unsigned
  bool has_floats = false;
  FloatScale scale{};

  // For a target of floats, from what SampleTarget::encode gives.
  JP2_SHARED_CODE u32 float_of_code(u32 code) const { return float_code(samples, scale, float(i32(code))); }
};

}  // namespace jp2cuda::kernels
