// The three coding passes of classic tier-1 (T.800 D.3).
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

class PassDecoder {
 public:
  JP2_DEVICE PassDecoder(MqDecoder& mq, const BlockState& block, const u8* significance, const u8* sign)
      : mq_(mq), block_(block), significance_(significance), sign_(sign) {}

  // Codes the insignificant samples that have a significant neighbour (D.3.1).
  template <bool kRaw>
  JP2_DEVICE void propagate_significance(u32 plane) {
    block_.for_each_patch(plane, [&](PatchView& view) {
      const u32 open = view.inside & ~view.significant.low;
      u32 todo = open & view.significant.neighbours();
      if (!todo) {
        if (view.visited) view.home->visited = 0;
        return;
      }
      view.visited = 0;
      Sample next = first_of(todo, view);
      until_empty(todo, MqDecoder::kMaxShift, [&] {
        const Sample sample = next;
        const u32 mask = 1U << sample.bit;
        view.visited += mask;
        todo -= mask;
        // Some lane nearly always has a sign to decode, so the others decode nothing beside it.
        const u32 sign = sign_entry(sample, view);
        u32& sign_state = mq_.context(sign >> 1);
        const u32 sign_before = sign_state;
        const bool one = kRaw ? mq_.raw_bit() : mq_.decode(mq_.context(sample.label));
        if (one) view.significant.low += mask;
        if (one) todo |= open & patch::later_neighbours(sample.bit);
        next = first_of(todo, view);
        const bool negative =
            kRaw ? one && mq_.raw_bit() : mq_.decode(one ? sign_before : 0, sign_state, sign);
        if (one && negative) view.negative.low += mask;
      });
      view.save();
    });
  }

  // Codes one more bit of the samples that were significant before this plane (D.3.3).
  template <bool kRaw>
  JP2_DEVICE void refine_magnitudes(u32 plane) {
    // Consecutive decisions mostly share a context here, so the three stay in registers.
    u32 lone_state = mq_.context(kLoneRefinementContext);
    u32 first_state = mq_.context(kFirstRefinementContext);
    u32 later_state = mq_.context(kLaterRefinementContext);
    block_.for_each_patch(plane, [&](PatchView& view) {
      const u32 significant = view.significant.low & patch::kOwn;
      const u32 coded = significant & ~view.visited;
      u32 ones = significant & view.visited;
      if (u32 todo = coded) {
        const u32 lone = ~view.refined & ~view.significant.neighbours();
        u32 next = highest_of(todo);
        until_empty(todo, 0, [&] {
          const u32 sample = next;
          todo -= sample;
          next = highest_of(todo);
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
    mq_.context(kLoneRefinementContext) = lone_state;
    mq_.context(kFirstRefinementContext) = first_state;
    mq_.context(kLaterRefinementContext) = later_state;
  }

  // Codes the samples that the other two passes left (D.3.4).
  JP2_DEVICE void clean_up(u32 plane) {
    block_.for_each_patch(plane, [&](PatchView& view) {
      const u32 before = view.significant.low;
      if (const u32 todo = view.inside & ~before & ~view.visited) clean_up_patch(view, todo);
      const u32 ones = view.significant.low ^ before;
      if (ones) view.save();
      if (plane == 0) {
        view.set_plane(ones);
      } else if (ones) {
        view.add_to_plane(ones);
      }
    });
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

  // For an empty mask, both give something that is of no use but does no harm.
  JP2_DEVICE static u32 highest_of(u32 mask) { return __funnelshift_l(0, 1, highest_bit(mask)); }

  JP2_DEVICE Sample first_of(u32 todo, const PatchView& view) const {
    const int bit = highest_bit(todo);
    const u32 around = view.significant.window(bit);
    return {bit, around, opaque(significance_[significance_index(around)])};
  }

  // Repeats a step that takes samples off `todo`, and whose decisions before its last use up to `bits`. Lanes
  // that waited until they ran dry would each do so at another step, and make the whole warp take bytes at
  // every one. So all take them at the start of a patch, and one that runs low even so waits for the others.
  template <class Step>
  JP2_DEVICE void until_empty(const u32& todo, int bits, Step step) {
    do {
      mq_.top_up();
      do {
        step();
      } while (todo && mq_.has_spare(bits));
    } while (todo);
  }

  JP2_DEVICE void clean_up_patch(PatchView& view, u32 todo) {
    // A column of four samples with no significant neighbour is coded as a run. Its top bit marks it.
    const u32 quiet = todo & ~view.significant.neighbours();
    u32 runs = quiet & (quiet << 1) & (quiet << 2) & (quiet << 3);
    Sample next = first_of(todo, view);
    until_empty(todo, MqDecoder::kMaxShift + 2 * MqDecoder::kMaxUniformShift, [&] {
      const Sample sample = next;
      int bit = sample.bit;
      const bool run = (runs >> bit) & 1;
      const u32 all = todo;
      todo = low_bits(all, run ? bit - 3 : bit);
      next = first_of(todo, view);
      if (!mq_.decode(mq_.context(run ? kRunContext : sample.label))) return;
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
    return mq_.decode(state, state, entry);
  }

  MqDecoder& mq_;
  const BlockState& block_;
  const u8* significance_;
  const u8* sign_;
};

// Returns false if a segmentation symbol is wrong. Without kStyled, the style's tests compile away.
template <bool kStyled>
JP2_DEVICE bool decode_passes(const ClassicLaunch& launch, const ClassicJob& job, u32 warp_planes,
                              MqDecoder& mq, PassDecoder& passes) {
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
      raw ? passes.propagate_significance<true>(plane) : passes.propagate_significance<false>(plane);
    } else if (pass % 3 == 2) {
      raw ? passes.refine_magnitudes<true>(plane) : passes.refine_magnitudes<false>(plane);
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
