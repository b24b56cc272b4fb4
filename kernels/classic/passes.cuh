// The coding passes of a classic code-block, in their order, by one lane.
#pragma once

#include "kernels/classic/patch_decoder.cuh"

namespace jp2cuda::kernels {

class LanePasses {
 public:
  JP2_DEVICE LanePasses(MqDecoder& mq, const BlockState& block, const u8* significance, const u32* sign)
      : mq_(mq), block_(block), patches_(mq, significance, sign) {}

  template <bool kRaw>
  JP2_DEVICE void propagate_significance(u32 plane) {
    block_.for_each_patch(plane, [&](PatchView& view) { patches_.propagate_significance<kRaw>(view); });
  }

  // Codes one more bit of the samples that were significant before this plane (D.3.3).
  template <bool kRaw>
  JP2_DEVICE void refine_magnitudes(u32 plane) {
    // Consecutive decisions mostly share a context here, so the three stay in registers.
    u32 lone_state = mq_.context(kLoneRefinementContext);
    u32 first_state = mq_.context(kFirstRefinementContext);
    u32 later_state = mq_.context(kLaterRefinementContext);
    block_.for_each_patch(plane, [&](PatchView& view) {
      u32 ones = view.newly_significant();
      const u32 coded = view.to_refine();
      if (u32 todo = coded) {
        const u32 lone = view.lone();
        u32 next = shifted<1>(highest_bit(todo));
        until_empty<Lanes::shared>(mq_, todo, 0, [&] {
          const u32 sample = next;
          todo -= sample;
          next = shifted<1>(highest_bit(todo));
          const bool is_later = view.refined & sample;
          const bool is_lone = lone & sample;
          u32 state = is_later ? later_state : is_lone ? lone_state : first_state;
          if (kRaw ? mq_.raw_bit() : mq_.decode<Lanes::shared>(state)) ones += sample;
          later_state = is_later ? state : later_state;
          lone_state = is_lone ? state : lone_state;
          first_state = is_later || is_lone ? first_state : state;
        });
        if (coded != view.refined) view.home->refined = coded;
      }
      view.set_plane(ones);
    });
    mq_.context(kLoneRefinementContext) = lone_state;
    mq_.context(kFirstRefinementContext) = first_state;
    mq_.context(kLaterRefinementContext) = later_state;
  }

  JP2_DEVICE void clean_up(u32 plane) {
    block_.for_each_patch(plane, [&](PatchView& view) { patches_.clean_up(view, plane); });
  }

  JP2_DEVICE u32 segmentation_symbol() { return patches_.segmentation_symbol(); }

 private:
  MqDecoder& mq_;
  const BlockState& block_;
  PatchDecoder<Lanes::shared> patches_;
};

// Returns false if a segmentation symbol is wrong. Without kStyled, the style's tests compile away.
template <bool kStyled, class Passes>
JP2_DEVICE bool decode_passes(const ClassicLaunch& launch, const ClassicJob& job, u32 warp_planes,
                              MqDecoder& mq, Passes& passes) {
  constexpr u32 kSegmentationSymbol = 0b1010;
  const u8 options = kStyled ? job.style : 0;
  bool intact = true;
  mq.reset_contexts();
  mq.open_segment(launch.memory.input, job.segment, false);
  u32 next_segment = job.later_segments;
  // Blocks of like length are most alike in their last planes, so the shallower ones start late.
  JP2_NO_UNROLL
  for (i32 pass = 3 * i32(job.planes() - warp_planes); pass < job.passes; ++pass) {
    if (pass < 0) continue;
    const u32 plane = (pass + 2) / 3;
    const bool raw = is_raw_pass(options, pass);
    if (kStyled && pass > 0 && opens_segment(options, pass)) {
      mq.open_segment(launch.memory.input, launch.segments[next_segment++], raw);
    }
    if (pass % 3 == 1) {
      raw ? passes.template propagate_significance<true>(plane)
          : passes.template propagate_significance<false>(plane);
    } else if (pass % 3 == 2) {
      raw ? passes.template refine_magnitudes<true>(plane) : passes.template refine_magnitudes<false>(plane);
    } else {
      passes.clean_up(plane);
      if (options & style::kSegmentationSymbols) {
        const bool is_right = passes.segmentation_symbol() == kSegmentationSymbol;
        intact &= is_right | (mq.has_taken_every_byte() & bool(options & style::kUnterminated));
      }
    }
    if (options & style::kResetContexts) mq.reset_contexts();
  }
  return intact;
}

}  // namespace jp2cuda::kernels
