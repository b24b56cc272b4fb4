// The coding passes of a classic code-block, in their order, by one lane.
#pragma once

#include "kernels/classic/patch_decoder.cuh"

namespace jp2cuda::kernels {

class LanePasses {
 public:
  JP2_DEVICE LanePasses(MqDecoder& mq, LaneContexts contexts, const BlockState& block, ContextRules rules)
      : mq_(mq), contexts_(contexts), block_(block), patches_(mq, contexts, rules) {}

  JP2_DEVICE void reset_contexts() {
    for (u32 label = 0; label < kContexts; ++label) contexts_[label] = mq_.first_entry(label);
  }

  template <bool kRaw>
  JP2_DEVICE void propagate_significance(u32 plane) {
    block_.for_each_patch(plane, [&](PatchView& view) { patches_.propagate_significance<kRaw>(view); });
  }

  // Codes one more bit of the samples that were significant before this plane (D.3.3).
  template <bool kRaw>
  JP2_DEVICE void refine_magnitudes(u32 plane) {
    // Consecutive decisions mostly share a context here, so the three stay in registers.
    u32 lone_state = contexts_[kLoneRefinementContext];
    u32 first_state = contexts_[kFirstRefinementContext];
    u32 later_state = contexts_[kLaterRefinementContext];
    block_.for_each_patch(plane, [&](PatchView& view) {
      u32 ones = view.newly_significant();
      const u32 coded = view.to_refine();
      if (u32 todo = coded) {
        const u32 lone = view.lone();
        u32 next = shifted<1>(highest_bit(todo));
        until_empty(mq_, todo, 0, [&] {
          const u32 sample = next;
          todo -= sample;
          next = shifted<1>(highest_bit(todo));
          const bool is_later = view.refined & sample;
          const bool is_lone = lone & sample;
          u32 state = is_later ? later_state : is_lone ? lone_state : first_state;
          if (kRaw ? mq_.raw_bit() : mq_.decode(state)) ones += sample;
          later_state = is_later ? state : later_state;
          lone_state = is_lone ? state : lone_state;
          first_state = is_later || is_lone ? first_state : state;
        });
        if (coded != view.refined) view.home->refined = coded;
      }
      view.set_plane(ones);
    });
    contexts_[kLoneRefinementContext] = lone_state;
    contexts_[kFirstRefinementContext] = first_state;
    contexts_[kLaterRefinementContext] = later_state;
  }

  JP2_DEVICE void clean_up(u32 plane) {
    block_.for_each_patch(plane, [&](PatchView& view) { patches_.clean_up(view, plane); });
  }

 private:
  MqDecoder& mq_;
  LaneContexts contexts_;
  const BlockState& block_;
  PatchDecoder patches_;
};

// Returns false if a segmentation symbol is wrong. Without kStyled, the style's tests compile away.
template <bool kStyled, class Passes>
JP2_DEVICE bool decode_passes(const ClassicLaunch& launch, const ClassicJob& job, u32 warp_planes,
                              MqDecoder& mq, Passes& passes) {
  constexpr u32 kSegmentationSymbol = 0b1010;  // T.800 D.5
  const u8 options = kStyled ? job.style : 0;
  bool intact = true;
  passes.reset_contexts();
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
        mq.top_up();
        const bool is_right = mq.decode_uniform<4>() == kSegmentationSymbol;
        intact &= is_right | (mq.has_taken_every_byte() & bool(options & style::kUnterminated));
      }
    }
    if (options & style::kResetContexts) passes.reset_contexts();
  }
  return intact;
}

}  // namespace jp2cuda::kernels
