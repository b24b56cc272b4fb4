// The decisions that significance propagation and cleanup make in one patch (T.800 D.3).
//
// The magnitude bits of a plane are gathered for each patch. The refinement pass writes them,
// with the ones that significance propagation found, and the cleanup pass adds its own.
//
// A warp issues its instructions in order, so each loop finds its next sample early, beside a decision that
// does not need it. Masks gain a bit by addition, which leaves the busy integer pipe to the rest.
#pragma once

#include "kernels/classic/block_state.cuh"
#include "kernels/classic/mq_decoder.cuh"
#include "kernels/tuning.h"

namespace jp2cuda::kernels {

// Repeats a step that takes samples off `todo`, and whose decisions before its last use up to `bits`. Lanes
// that waited until they ran dry would each do so at another step, and make the whole warp take bytes at
// every one. So all take them at the start of a patch, and one that runs low even so waits for the others.
template <class Step>
JP2_DEVICE void until_empty(MqDecoder& mq, const u32& todo, int bits, Step step) {
  do {
    mq.top_up();
    do {
      step();
    } while (todo && mq.has_spare(bits));
  } while (todo);
}

// One lane's column of an array in shared memory.
class LaneContexts {
 public:
  static constexpr u32 kPitch = tuning::kClassicThreads;

  JP2_DEVICE explicit LaneContexts(u32* first) : first_(first) {}

  // `label` may be an entry of the sign table, whose other bit is lost in the product.
  JP2_DEVICE u32& operator[](u32 label) const {
    static_assert(u32(kPitch << kMpsBit) == 0);
    return first_[u32(label * kPitch)];
  }

 private:
  u32* first_;
};

class PatchDecoder {
 public:
  JP2_DEVICE PatchDecoder(MqDecoder& mq, LaneContexts contexts, ContextRules rules)
      : mq_(mq), contexts_(contexts), rules_(rules) {}

  // Codes the insignificant samples that have a significant neighbour (D.3.1).
  template <bool kRaw>
  JP2_DEVICE void propagate_significance(PatchView& view) {
    const u32 open = view.open();
    u32 todo = open & view.significant.neighbours();
    if (!todo) {
      if (view.visited) view.home->visited = 0;
      return;
    }
    view.visited = todo;
    Sample next = first_of(todo, view);
    until_empty(mq_, todo, MqDecoder::kMaxShift, [&] {
      const Sample sample = next;
      const u32 mask = sample.place.sample();
      const u32 sign = sign_of(sample, view);
      u32& sign_state = contexts_[sign];
      const u32 sign_before = sign_state;
      const bool one = kRaw ? mq_.raw_bit() : mq_.decode(contexts_[sample.label]);
      // Some lane nearly always has a sign to decode, so the others decode nothing beside it.
      const u32 found = opaque(one ? mask : 0);
      view.significant.low += found;
      view.visited |= open & patch::later_neighbours(found);
      todo = view.visited & (mask - 1);
      next = first_of(todo, view);
      if (kRaw ? one && mq_.raw_bit() : mq_.decode<Lanes::shared>(one ? sign_before : 0, sign_state, sign)) {
        view.negative.low += found;
      }
    });
    view.save();
  }

  // Codes the samples that the other two passes left (D.3.4).
  JP2_DEVICE void clean_up(PatchView& view, u32 plane) {
    const u32 before = view.significant.low;
    if (const u32 todo = view.to_clean_up()) clean_up_samples(view, todo);
    const u32 ones = view.significant.low ^ before;
    if (ones) view.save();
    if (plane == 0) {
      view.set_plane(ones);
    } else if (ones) {
      view.add_to_plane(ones);
    }
  }

 private:
  struct Sample {
    patch::Place place;
    u32 around;  // the window of significance
    u32 label;   // of its context
  };

  JP2_DEVICE Sample first_of(u32 todo, const PatchView& view) const {
    const patch::Place place(todo);
    const u32 around = view.significant.window(place);
    return {place, around, opaque(rules_.label(around))};
  }

  // A column of four samples with no significant neighbour is coded as a run. Its top sample stands for it.
  JP2_DEVICE void clean_up_samples(PatchView& view, u32 todo) {
    u32 runs = patch::tops_of_whole_columns(todo & ~view.significant.neighbours());
    todo -= patch::below_tops(runs);
    Sample next = first_of(todo, view);
    until_empty(mq_, todo, MqDecoder::kMaxShiftBeforeSign, [&] {
      const Sample sample = next;
      u32 found = sample.place.sample();
      todo -= found;
      next = first_of(todo, view);
      if (!mq_.decode(contexts_[opaque(runs & found ? kRunContext : sample.label)])) return;
      const u32 sign = sign_of(sample, view);  // in a run, every sample's window is empty
      if (runs & found) {
        const u32 bottom = found >> 3;
        found >>= mq_.decode_uniform<2>();
        todo += found - bottom;
      }
      view.significant.low += found;
      const u32 broken = runs & __umulhi(found, 0xFU << (32 - patch::kColumnBits));  // in the next column
      runs -= broken;
      todo += patch::below_tops(broken);
      next = first_of(todo, view);
      u32& state = contexts_[sign];
      if (mq_.decode<Lanes::shared>(state, state, sign)) view.negative.low += found;
    });
  }

  JP2_DEVICE u32 sign_of(const Sample& sample, const PatchView& view) const {
    return rules_.sign(sample.around, view.negative.window(sample.place));
  }

  MqDecoder& mq_;
  LaneContexts contexts_;
  ContextRules rules_;
};

}  // namespace jp2cuda::kernels
