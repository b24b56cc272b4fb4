// The last wavelet level, the colour transform, the level shift and the store, in one pass over the picture.
#pragma once

#include "kernels/wavelet/strip.cuh"

namespace jp2cuda::kernels {

// Writes the rows of one strip into its components' targets.
template <int kComponents>
class StripWriter {
 public:
  JP2_DEVICE StripWriter(const FinishJob& job, const Strip& strip, const ComponentTarget* targets)
      : job_(job), strip_x_(strip.x), targets_(targets), y_(i32(job.target_y) - job.grid.y.out_begin) {
    JP2_UNROLL
    for (int c = 0; c < kComponents; ++c) {
      half_range_[c] = component(c).half_range;
      offset_[c] = component(c).samples.offset;
      shift_[c] = component(c).samples.shift;
    }
    choose_access();
  }

  JP2_DEVICE void write(i32 y, const i32 (&samples)[kComponents][kStripWidth]) const {
    u32 codes[kComponents][kStripWidth];
    JP2_UNROLL
    for (int c = 0; c < kComponents; ++c) {
      JP2_UNROLL
      for (u32 x = 0; x < kStripWidth; ++x) {
        const i32 value = clamped(samples[c][x], i32(0 - half_range_[c]), i32(half_range_[c] - 1));
        codes[c][x] = (u32(value) + offset_[c]) << shift_[c];
      }
    }
    const u32 row = y + y_;
    if (access_ == Access::interleaved_bytes) {
      auto* words = reinterpret_cast<u32*>(column_[0] + u64(row) * pitch_[0]);
      JP2_UNROLL
      for (int word = 0; word < kComponents; ++word) {
        const auto byte = [&](int i) {
          return codes[(4 * word + i) % kComponents][(4 * word + i) / kComponents];
        };
        words[word] = four_bytes(byte(0), byte(1), byte(2), byte(3));
      }
      return;
    }
    JP2_UNROLL
    for (int c = 0; c < kComponents; ++c) {
      const u32(&code)[kStripWidth] = codes[c];
      if (access_ == Access::planar_shorts) {
        *reinterpret_cast<uint2*>(column_[c] + u64(row) * pitch_[c]) = {two_shorts(code[0], code[1]),
                                                                        two_shorts(code[2], code[3])};
      } else if (access_ == Access::planar_bytes) {
        *reinterpret_cast<u32*>(column_[c] + u64(row) * pitch_[c]) =
            four_bytes(code[0], code[1], code[2], code[3]);
      } else {
        write_singly(component(c).samples, row, code);
      }
    }
  }

 private:
  // The common layouts take a whole strip's row in word-sized stores.
  enum class Access { single, planar_bytes, planar_shorts, interleaved_bytes };

  JP2_DEVICE static u32 two_shorts(u32 first, u32 second) { return __byte_perm(first, second, 0x5410); }
  JP2_DEVICE static u32 four_bytes(u32 a, u32 b, u32 c, u32 d) {
    return two_shorts(__byte_perm(a, b, 0x0040), __byte_perm(c, d, 0x0040));
  }

  // Only the uncommon layouts need these for each row, and to hold them would spill registers on Turing.
  // The job wants the strip's columns from begin() to end().
  JP2_DEVICE i32 begin() const { return job_.grid.x.out_begin - strip_x_; }
  JP2_DEVICE i32 end() const { return job_.grid.x.out_end - strip_x_; }
  JP2_DEVICE i32 target_x() const { return i32(job_.target_x) - begin(); }
  JP2_DEVICE const ComponentTarget& component(int c) const { return targets_[job_.first_target + c]; }

  JP2_DEVICE void choose_access() {
    if (begin() > 0 || end() < i32(kStripWidth)) return;
    bool bytes = true;
    bool shorts = true;
    bool interleaved = kComponents > 1;
    JP2_UNROLL
    for (int c = 0; c < kComponents; ++c) {
      const SampleTarget target = component(c).samples;
      if (!target.origin || target.pitch >> 32) return;
      column_[c] = target.at(target_x(), 0);
      pitch_[c] = u32(target.pitch);
      bytes &= target.step == 1 && aligned_for<u32>(column_[c]) && pitch_[c] % 4 == 0;
      shorts &= target.step == 2 && target.bytes == 2 && aligned_for<uint2>(column_[c]) && pitch_[c] % 8 == 0;
      interleaved &= target.step == kComponents && column_[c] == column_[0] + c;
    }
    interleaved &= aligned_for<u32>(column_[0]) && pitch_[0] % 4 == 0;
    if (bytes) access_ = Access::planar_bytes;
    if (shorts) access_ = Access::planar_shorts;
    if (interleaved) access_ = Access::interleaved_bytes;
  }

  JP2_DEVICE void write_singly(const SampleTarget target, u32 row, const u32 (&codes)[kStripWidth]) const {
    if (!target.origin) return;
    JP2_UNROLL
    for (i32 x = 0; x < i32(kStripWidth); ++x) {
      if (x >= begin() && x < end()) target.write(target.at(target_x() + x, row), codes[x]);
    }
  }

  const FinishJob& job_;
  i32 strip_x_;
  const ComponentTarget* targets_;
  i32 y_;  // what turns a row of the resolution into a row of the target
  Access access_ = Access::single;
  u8* column_[kComponents] = {};
  u32 pitch_[kComponents] = {};
  u32 half_range_[kComponents];
  u32 offset_[kComponents];
  u32 shift_[kComponents];
};

// Stands in for the synthesis where a tile-component has no level left to undo.
template <class Filter, int kComponents, class Emit>
JP2_DEVICE void copy_strip(const FinishJob& job, const Strip& strip, const u32* coefficients, Emit emit) {
  const StripGrid& grid = job.grid;
  JP2_NO_UNROLL
  for (i32 y = greater(strip.top, grid.y.out_begin); y < strip.bottom; ++y) {
    typename Filter::Value rows[kComponents][kStripWidth];
    JP2_UNROLL
    for (int c = 0; c < kComponents; ++c) {
      const Band band = job.bands[c][0];
      JP2_UNROLL
      for (i32 x = 0; x < i32(kStripWidth); ++x) {
        const u32 column = clamped(strip.x + x, grid.x.out_begin, grid.x.out_end - 1) - grid.x.out_begin;
        rows[c][x] =
            Filter::from_word(coefficients[band.offset + (y - grid.y.out_begin) * band.pitch + column]);
      }
    }
    emit(y, rows);
  }
}

template <class Filter, int kComponents>
static __global__ void __launch_bounds__(tuning::kWaveletThreads) finish_samples(const FinishLaunch launch) {
  if (global_thread() >= launch.threads) return;
  const FinishJob& job = job_of_thread(launch.jobs, launch.count, global_thread());
  const Strip strip(job.grid, global_thread(), launch.strip_height);
  const StripWriter<kComponents> writer(job, strip, launch.targets);

  const auto emit = [&](i32 y, auto& rows) {
    i32 samples[kComponents][kStripWidth];
    JP2_UNROLL
    for (u32 x = 0; x < kStripWidth; ++x) {
      if constexpr (kComponents == 3) Filter::to_rgb(rows[0][x], rows[1][x], rows[2][x]);
      JP2_UNROLL
      for (int c = 0; c < kComponents; ++c) samples[c][x] = Filter::to_integer(rows[c][x]);
    }
    writer.write(y, samples);
  };
  if (job.has_level) {
    StripSynthesis<Filter, kComponents>(job.grid, strip, job.bands, launch.coefficients).run(emit);
  } else {
    copy_strip<Filter, kComponents>(job, strip, launch.coefficients, emit);
  }
}

}  // namespace jp2cuda::kernels
