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

namespace jp2cuda::kernels {

// Repeats a step that takes samples off `todo`, and whose decisions before its last use up to `bits`. Lanes
// that waited until they ran dry would each do so at another step, and make the whole warp take bytes at
// every one. So all take them at the start of a patch, and one that runs low even so waits for the others.
template <Lanes kLanes, class Step>
JP2_DEVICE void until_empty(MqDecoder& mq, const u32& todo, int bits, Step step) {
  do {
    if (kLanes == Lanes::shared || !mq.has_spare(bits)) mq.top_up();
    do {
      step();
    } while (todo && mq.has_spare(bits));
  } while (todo);
}

template <Lanes kLanes>
class PatchDecoder {
 public:
  JP2_DEVICE PatchDecoder(MqDecoder& mq, const u8* significance, const u8* sign)
      : mq_(mq), significance_(significance), sign_(sign) {}

  // Codes the insignificant samples that have a significant neighbour (D.3.1).
  template <bool kRaw>
  JP2_DEVICE void propagate_significance(PatchView& view) {
    const u32 open = view.open();
    u32 todo = open & view.significant.neighbours();
    if (!todo) {
      if (view.visited) view.home->visited = 0;
      return;
    }
    view.visited = 0;
    Sample next = first_of(todo, view);
    until_empty<kLanes>(mq_, todo, MqDecoder::kMaxShift, [&] {
      const Sample sample = next;
      const u32 mask = 1U << sample.bit;
      view.visited += mask;
      todo -= mask;
      if (kLanes == Lanes::solo) next = first_of(todo, view);
      const u32 sign = sign_entry(sample, view);
      u32& sign_state = mq_.context(sign >> 1);
      const u32 sign_before = sign_state;
      const bool one = kRaw ? mq_.raw_bit() : mq_.decode<kLanes>(mq_.context(sample.label));
      // In a shared warp some lane nearly always has a sign to decode, so the others decode nothing beside
      // it.
      if (kLanes == Lanes::solo && !one) return;
      if (one) view.significant.low += mask;
      if (one) todo |= open & patch::later_neighbours(sample.bit);
      next = first_of(todo, view);
      const bool negative =
          kRaw ? one && mq_.raw_bit() : mq_.decode<kLanes>(one ? sign_before : 0, sign_state, sign);
      if (one && negative) view.negative.low += mask;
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

  // D.5.
  JP2_DEVICE u32 segmentation_symbol() {
    mq_.top_up();
    return mq_.decode_uniform<4>();
  }

 private:
  struct Sample {
    int bit;
    u32 around;  // the window of significance
    u32 label;   // of its context
  };

  // For an empty mask, it gives something that is of no use but does no harm.
  JP2_DEVICE Sample first_of(u32 todo, const PatchView& view) const {
    const int bit = highest_bit(todo);
    const u32 around = view.significant.window(bit);
    return {bit, around, opaque(significance_[significance_index(around)])};
  }

  JP2_DEVICE void clean_up_samples(PatchView& view, u32 todo) {
    // A column of four samples with no significant neighbour is coded as a run. Its top bit marks it.
    const u32 quiet = todo & ~view.significant.neighbours();
    u32 runs = quiet & (quiet << 1) & (quiet << 2) & (quiet << 3);
    Sample next = first_of(todo, view);
    until_empty<kLanes>(mq_, todo, MqDecoder::kMaxShift + 2 * MqDecoder::kMaxUniformShift, [&] {
      const Sample sample = next;
      int bit = sample.bit;
      const bool run = (runs >> bit) & 1;
      const u32 all = todo;
      todo = low_bits(all, run ? bit - 3 : bit);
      next = first_of(todo, view);
      if (!mq_.decode<kLanes>(mq_.context(run ? kRunContext : sample.label))) return;
      const u32 sign = sign_entry(sample, view);  // in a run, every sample's window is empty
      if (run) {
        bit -= i32(mq_.decode_uniform<2>());
        todo = low_bits(all, bit);
      }
      view.significant.low += 1U << bit;
      runs &= ~(0xFU << (bit - patch::kColumnBits));
      next = first_of(todo, view);
      if (decode_sign(sign)) view.negative.low += 1U << bit;
    });
  }

  JP2_DEVICE u32 sign_entry(const Sample& sample, const PatchView& view) const {
    return sign_[sign_index(sample.around, view.negative.window(sample.bit))];
  }

  // D.3.2. True for a negative sample.
  JP2_DEVICE bool decode_sign(u32 entry) {
    u32& state = mq_.context(entry >> 1);
    return mq_.decode<kLanes>(state, state, entry);
  }

  MqDecoder& mq_;
  const u8* significance_;
  const u8* sign_;
};

}  // namespace jp2cuda::kernels
