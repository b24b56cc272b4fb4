// Loads and stores a run of samples, in one access where their place allows it.
#pragma once

#include "kernels/pack/color.h"
#include "kernels/pack_jobs.h"

namespace jp2cuda::kernels {

template <class T, u32 kCount>
struct alignas(sizeof(T) * kCount) Aligned {
  T v[kCount];
};

template <class T, u32 kCount>
JP2_SHARED_CODE bool suits(const u8* place) {
  return reinterpret_cast<std::uintptr_t>(place) % alignof(Aligned<T, kCount>) == 0;
}

template <u32 kCount = kRunPixels>
struct Codes {
  u32 v[kCount];
};

// Each step takes all of a run's pixels, so that it is chosen once and their table loads overlap.
struct Run {
  Color colors[kRunPixels] = {};

  // Replaces each colour with step(colour, its index).
  template <class Step>
  JP2_SHARED_CODE void change(Step step) {
    JP2_UNROLL
    for (u32 i = 0; i < kRunPixels; ++i) colors[i] = step(colors[i], i);
  }

  JP2_SHARED_CODE Codes<> codes(int channel, u32 depth) const {
    Codes<> rounded;
    JP2_UNROLL
    for (u32 i = 0; i < kRunPixels; ++i) rounded.v[i] = rounded_code(colors[i].v[channel], depth);
    return rounded;
  }

  // Subsampled chroma is the mean of the pixels that share it.
  JP2_SHARED_CODE float pair_mean(u32 pair, int channel) const {
    return (colors[2 * pair].v[channel] + colors[2 * pair + 1].v[channel]) / 2;
  }
};

JP2_SHARED_CODE u32 sample_index(u32 pixel, i32 phase, u32 step, u32 count) {
  const u32 position = greater(i32(pixel) + phase, 0);
  return lesser(step <= 2 ? position >> (step - 1) : position / step, count - 1);
}

JP2_SHARED_CODE u32 row_shown(const PackSource& source, u32 y) {
  return sample_index(y, source.phase_y, source.step_y, source.height);
}

JP2_SHARED_CODE u32 column_shown(const PackSource& source, u32 x) {
  return sample_index(x, source.phase_x, source.step_x, source.width);
}

// Each sample is shown by kStep pixels.
template <class T, u32 kStep>
JP2_SHARED_CODE Codes<> load_together(const u8* row, u32 x) {
  const auto samples = reinterpret_cast<const Aligned<T, kRunPixels / kStep>*>(row)[x / kRunPixels];
  Codes<> codes;
  JP2_UNROLL
  for (u32 i = 0; i < kRunPixels; ++i) codes.v[i] = samples.v[i / kStep];
  return codes;
}

// Pixels beyond the picture repeat its last.
JP2_SHARED_CODE Codes<> load_run(const PackSource& source, u32 x, u32 y) {
  const SampleTarget& samples = source.samples;
  const u32 row = row_shown(source, y);
  if (source.phase_x == 0 && source.step_x <= 2 && samples.bytes <= 2 &&
      x + kRunPixels <= source.width * source.step_x) {
    const u8* first = samples.origin + row * samples.pitch;
    if (samples.bytes == 1) {
      return source.step_x == 1 ? load_together<u8, 1>(first, x) : load_together<u8, 2>(first, x);
    }
    return source.step_x == 1 ? load_together<u16, 1>(first, x) : load_together<u16, 2>(first, x);
  }
  Codes<> codes;
  JP2_UNROLL
  for (u32 i = 0; i < kRunPixels; ++i) codes.v[i] = samples.load(column_shown(source, x + i), row);
  return codes;
}

template <class T, u32 kCount>
JP2_SHARED_CODE void store_aligned(u8* place, const Codes<kCount>& codes, u32 shift) {
  Aligned<T, kCount> samples;
  JP2_UNROLL
  for (u32 i = 0; i < kCount; ++i) samples.v[i] = T(codes.v[i] << shift);
  *reinterpret_cast<Aligned<T, kCount>*>(place) = samples;
}

template <class T, u32 kCount>
JP2_SHARED_CODE bool store_together(u8* place, const Codes<kCount>& codes, u32 shift) {
  if (!suits<T, kCount>(place)) return false;
  store_aligned<T>(place, codes, shift);
  return true;
}

// Stores the first `count` codes.
template <u32 kCount>
JP2_SHARED_CODE void store_run(const SampleTarget& target, u32 x, u32 y, const Codes<kCount>& codes,
                               u32 count) {
  u8* const place = target.at(x, y);
  if (count == kCount && target.step == target.bytes &&
      (target.bytes == 1   ? store_together<u8>(place, codes, target.shift)
       : target.bytes == 2 ? store_together<u16>(place, codes, target.shift)
                           : store_together<u32>(place, codes, target.shift))) {
    return;
  }
  JP2_UNROLL
  for (u32 i = 0; i < kCount; ++i) {
    if (i < count) target.write(place + i * target.step, codes.v[i] << target.shift);
  }
}

// Likewise for whole pixels, of 3, 4 or 8 bytes. Those of 4 or 8 are aligned.
JP2_SHARED_CODE void store_pixels(const SampleTarget& target, u32 x, u32 y, const u64 (&pixels)[kRunPixels],
                                  u32 count) {
  u8* const place = target.at(x, y);
  const Codes<> words{{u32(pixels[0]), u32(pixels[1]), u32(pixels[2]), u32(pixels[3])}};
  if (count == kRunPixels && target.step == 4 && store_together<u32>(place, words, 0)) return;
  if (count == kRunPixels && target.step == 3 && suits<u32, 1>(place)) {
    JP2_UNROLL
    for (u32 i = 0; i < 3; ++i) {
      reinterpret_cast<u32*>(place)[i] = (words.v[i] >> (8 * i)) | (words.v[i + 1] << (24 - 8 * i));
    }
    return;
  }
  JP2_UNROLL
  for (u32 i = 0; i < kRunPixels; ++i) {
    if (i >= count) break;
    if (target.step == 8) {
      reinterpret_cast<u64*>(place)[i] = pixels[i];
    } else if (target.step == 4) {
      reinterpret_cast<u32*>(place)[i] = words.v[i];
    } else {
      JP2_UNROLL
      for (u32 byte = 0; byte < 3; ++byte) place[3 * i + byte] = u8(words.v[i] >> (8 * byte));
    }
  }
}

}  // namespace jp2cuda::kernels
