// Clamps and codes the rows of one strip, and writes them into its components' targets.
#pragma once

#include "kernels/wavelet/strip.cuh"

namespace jp2cuda::kernels {

template <int kComponents>
class StripWriter {
 public:
  JP2_DEVICE StripWriter(const FinishJob& job, const Strip& strip, const FinishLaunch& launch)
      : job_(job),
        strip_x_(strip.x),
        targets_(launch.targets),
        y_(i32(job.target_y) - job.grid.y.out_begin),
        has_floats_(launch.has_floats) {
    JP2_UNROLL
    for (int c = 0; c < kComponents; ++c) {
      largest_[c] = u32(component(c).half_range) - 1;
      factor_[c] = opaque(1U << component(c).samples.shift);
      offset_[c] = component(c).samples.encode(0);
    }
    choose_access();
  }

  JP2_DEVICE void write(i32 y, const i32 (&samples)[kComponents][kStripWidth]) const {
    Codes codes;
    JP2_UNROLL
    for (int c = 0; c < kComponents; ++c) {
      JP2_UNROLL
      for (u32 x = 0; x < kStripWidth; ++x) {
        codes[c][x] =
            u32(clamped(samples[c][x], ~i32(largest_[c]), i32(largest_[c]))) * factor_[c] + offset_[c];
      }
    }
    if (has_floats_) convert_to_floats(codes);
    const u32 row = y + y_;
    if (run_bytes_ == 2) return write_runs<u16>(row, codes);
    if (run_bytes_ == 1) return write_runs<u8>(row, codes);
    if (run_bytes_ == 4) return write_runs<u32>(row, codes);
    JP2_UNROLL
    for (int c = 0; c < kComponents; ++c) write_singly(component(c).samples, row, codes[c]);
  }

 private:
  using Codes = u32[kComponents][kStripWidth];

  // Only the uncommon layouts need these for each row, and to hold them would spill registers on Turing.
  // The job wants the strip's columns from begin() to end().
  JP2_DEVICE i32 begin() const { return job_.grid.x.out_begin - strip_x_; }
  JP2_DEVICE i32 end() const { return job_.grid.x.out_end - strip_x_; }
  JP2_DEVICE i32 target_x() const { return i32(job_.target_x) - begin(); }
  JP2_DEVICE const ComponentTarget& component(int c) const { return targets_[job_.first_target + c]; }

  JP2_DEVICE void convert_to_floats(Codes& codes) const {
    JP2_UNROLL
    for (int c = 0; c < kComponents; ++c) {
      if (!component(c).has_floats) continue;
      JP2_UNROLL
      for (u32& code : codes[c]) code = component(c).float_of_code(code);
    }
  }

  // In the common layouts, planar or interleaved, a row of the strip is an aligned run of four samples for
  // each component. Each run takes one store.
  JP2_DEVICE void choose_access() {
    if (begin() > 0 || end() < i32(kStripWidth)) return;
    const SampleTarget first = component(0).samples;
    const u32 run = kStripWidth * first.bytes;
    pitch_ = u32(first.pitch);
    is_interleaved_ = kComponents > 1 && first.step == kComponents * first.bytes;
    JP2_UNROLL
    for (int c = 0; c < kComponents; ++c) {
      const SampleTarget target = component(c).samples;
      const bool fits = is_interleaved_
                            ? target.origin == first.origin + c * first.bytes && target.step == first.step
                            : target.step == first.bytes;
      if (!target.origin || !fits || target.bytes != first.bytes || target.pitch != pitch_) return;
      runs_[c] = is_interleaved_ ? first.at(target_x(), 0) + c * run : target.at(target_x(), 0);
      if ((reinterpret_cast<std::uintptr_t>(runs_[c]) | pitch_) & (run - 1)) return;
    }
    run_bytes_ = first.bytes;
  }

  template <class Sample>
  JP2_DEVICE void write_runs(u32 row, const Codes& codes) const {
    JP2_UNROLL
    for (int c = 0; c < kComponents; ++c) {
      auto* const to = reinterpret_cast<Sample*>(runs_[c] + u64(row) * pitch_);
      const auto in_pixels = [&](int i) {
        return codes[(4 * c + i) % kComponents][(4 * c + i) / kComponents];
      };
      if (kComponents > 1 && is_interleaved_) {
        store_run(to, in_pixels(0), in_pixels(1), in_pixels(2), in_pixels(3));
      } else {
        store_run(to, codes[c][0], codes[c][1], codes[c][2], codes[c][3]);
      }
    }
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
  bool has_floats_;
  bool is_interleaved_ = false;
  u32 run_bytes_ = 0;  // of each sample; 0 if they are written singly
  u8* runs_[kComponents] = {};
  u32 pitch_ = 0;
  u32 largest_[kComponents];
  u32 factor_[kComponents];  // with the offset, SampleTarget::encode in one instruction
  u32 offset_[kComponents];
};

}  // namespace jp2cuda::kernels
