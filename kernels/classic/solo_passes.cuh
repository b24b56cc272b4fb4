// The coding passes of a code-block that has a warp to itself.
//
// A frame that is decoded alone lasts as long as its longest block. The decisions are serial, and lane 0
// makes them. The other lanes take a patch each, and do all that does not depend on a decision: they find the
// patches that a pass can leave out, and list the contexts of a whole refinement pass.
#pragma once

#include "kernels/classic/passes.cuh"
#include "kernels/device_helpers.cuh"

namespace jp2cuda::kernels {

// A refinement pass's decisions in scan order, sixteen to a word and with the first highest. The low half has
// a bit for those in the context of later refinements, and the high half for those in the lone one. Once they
// are decoded, the low half has their values.
struct RefinementList {
  static constexpr u32 kGroup = 16;
  static constexpr u32 kLater = 1;
  static constexpr u32 kLone = 1 << kGroup;
  static constexpr u32 kWords = kMaxBlockSamples / kGroup + 2;

  // A patch's own run of them, which starts at the top of each half.
  JP2_DEVICE void add(u32 position, u32 contexts) {
    const u32 lead = position % kGroup;
    const u32 in_first = (0xFFFF >> lead) * (kLater + kLone);
    atomicOr(&words[position / kGroup], (contexts >> lead) & in_first);
    atomicOr(&words[position / kGroup + 1], (contexts << (kGroup - lead)) & ~in_first);
  }

  // From the top bit down.
  JP2_DEVICE u32 values_from(u32 position) const {
    return two_shorts(words[position / kGroup + 1], words[position / kGroup]) << (position % kGroup);
  }

  u32 words[kWords];
};

// The whole warp calls each pass. Only lane 0's MqDecoder moves.
class SoloPasses {
 public:
  JP2_DEVICE SoloPasses(MqDecoder& mq, const BlockState& block, const u8* significance, const u32* sign,
                        RefinementList& list)
      : mq_(mq),
        block_(block),
        patches_(mq, significance, sign),
        list_(list),
        reciprocal_(ceil_div(1U << kReciprocalBits, block.across())) {}

  template <bool kRaw>
  JP2_DEVICE void propagate_significance(u32 plane) {
    // The next patch, and the three below.
    const u32 later = 2 | (block_.across() <= tuning::kWarp ? 7U << (block_.across() - 1) : 0);
    for_each_round(plane, [&](u32 first, const PatchView& own) {
      const u32 open = own.open();
      const u32 may_wake = __ballot_sync(kAllLanes, open);
      u32 todo = __ballot_sync(kAllLanes, open & own.significant.neighbours());
      __syncwarp();
      if (own.visited) own.home->visited = 0;
      __syncwarp();
      while (lane_index() == 0 && todo) {
        const u32 lane = lowest_bit(todo);
        PatchView view = view_of(first + lane, plane);
        const u32 before = view.significant.low;
        patches_.propagate_significance<kRaw>(view);
        if (view.significant.low != before) todo |= (later << lane) & may_wake;
        todo &= todo - 1;
      }
    });
  }

  template <bool kRaw>
  JP2_DEVICE void refine_magnitudes(u32 plane) {
    for (u32 i = lane_index(); i < RefinementList::kWords; i += tuning::kWarp) list_.words[i] = 0;
    const u32 count = for_each_refined(plane, [&](const PatchView& view, u32 coded, u32 position) {
      const u32 lone = view.lone() & patch::kOwn;
      const u32 all =
          patch::packed(view.refined) * RefinementList::kLater + patch::packed(lone) * RefinementList::kLone;
      u32 contexts = 0;
      JP2_UNROLL
      for (int bit = 15; bit >= 0; --bit) {
        const u32 own = (all >> bit) & (RefinementList::kLater + RefinementList::kLone);
        if (coded & (1U << bit)) contexts = 2 * contexts + own;
      }
      list_.add(position, contexts << (RefinementList::kGroup - count_ones(coded)));
    });
    if (lane_index() == 0) decode_list<kRaw>(count);
    for_each_refined(plane, [&](const PatchView& view, u32 coded, u32 position) {
      u32 ones = patch::packed(view.newly_significant());
      u32 values = list_.values_from(position);
      JP2_UNROLL
      for (int bit = 15; bit >= 0; --bit) {
        if (!(coded & (1U << bit))) continue;
        ones += values >> 31 << bit;
        values *= 2;
      }
      *view.plane_bits = u16(ones);
      view.home->refined = view.to_refine();
    });
  }

  JP2_DEVICE void clean_up(u32 plane) {
    for_each_round(plane, [&](u32 first, const PatchView& own) {
      u32 todo = __ballot_sync(kAllLanes, own.to_clean_up());
      __syncwarp();
      for (; lane_index() == 0 && todo; todo &= todo - 1) {
        PatchView view = view_of(first + lowest_bit(todo), plane);
        patches_.clean_up(view, plane);
      }
    });
  }

  JP2_DEVICE u32 segmentation_symbol() { return patches_.segmentation_symbol(); }

 private:
  static constexpr u32 kGroup = RefinementList::kGroup;

  // Enough to divide the number of any patch by the patches across.
  static constexpr u32 kReciprocalBits = 20;

  JP2_DEVICE PatchView view_of(u32 index, u32 plane) const {
    const u32 stripe = (index * reciprocal_) >> kReciprocalBits;
    return block_.view(plane, stripe, index - stripe * block_.across());
  }

  // Calls step(first, view) for 32 patches at a time, in scan order. A lane past the last has an empty view.
  template <class Step>
  JP2_DEVICE void for_each_round(u32 plane, Step step) const {
    const u32 count = block_.across() * block_.stripes();
    JP2_NO_UNROLL
    for (u32 first = 0; first < count; first += tuning::kWarp) {
      __syncwarp();
      step(first, first + lane_index() < count ? view_of(first + lane_index(), plane) : PatchView{});
    }
    __syncwarp();
  }

  // Calls visit(view, coded, position) for each patch, with the packed samples that this plane refines and
  // their place in the list. Returns the length of that.
  template <class Visit>
  JP2_DEVICE u32 for_each_refined(u32 plane, Visit visit) const {
    u32 count = 0;
    for_each_round(plane, [&](u32 /*first*/, const PatchView& view) {
      const u32 coded = patch::packed(view.to_refine());
      const u32 sum = warp_running_sum(count_ones(coded));
      if (view.home) visit(view, coded, count + sum - count_ones(coded));
      count += last_lane_value(sum);
    });
    return count;
  }

  template <bool kRaw>
  JP2_DEVICE void decode_list(u32 count) {
    u32* word = list_.words;
    JP2_NO_UNROLL
    for (i32 left = i32(count); left > 0; left -= kGroup, ++word) {
      const u32 contexts = *word;
      if (!kRaw && left >= i32(kGroup) && contexts < RefinementList::kLone && decode_group(contexts, *word)) {
        continue;
      }
      *word = decode_singly<kRaw>(contexts, lesser<u32>(left, kGroup));
    }
  }

  // Sixteen decisions, none of them lone, with no branch. Two states change places as the contexts do. False,
  // with nothing changed, in the rare case that they take more bits than the decoder holds.
  JP2_DEVICE bool decode_group(u32 contexts, u32& values) {
    mq_.top_up();
    MqDecoder mq = mq_;
    const u32 changes = contexts ^ (contexts >> 1);
    u32 state = mq.context(kFirstRefinementContext);
    u32 other = mq.context(kLaterRefinementContext);
    u32 zeros = 0;
    JP2_UNROLL
    for (int bit = kGroup - 1; bit >= 0; --bit) {
      const bool swaps = opaque(changes & (1U << bit));
      const u32 entry = swaps ? other : state;
      other = swaps ? state : other;
      zeros += (mq.decide<Lanes::solo>(entry, state) & (1U << kMpsBit)) >> (kMpsBit - bit);
    }
    if (!mq.has_spare(0)) return false;
    mq_ = mq;
    mq_.context(kFirstRefinementContext + (contexts & 1)) = state;
    mq_.context(kLaterRefinementContext - (contexts & 1)) = other;
    values = ~zeros;
    return true;
  }

  template <bool kRaw>
  JP2_DEVICE u32 decode_singly(u32 contexts, u32 count) {
    u32 values = 0;
    u32 todo = ~0U << (kGroup - count) & 0xFFFF;
    u32 bit = 1U << kGroup;
    until_empty<Lanes::solo>(mq_, todo, 0, [&] {
      todo -= bit /= 2;
      const u32 label = kFirstRefinementContext + bool(contexts & bit) - bool((contexts >> kGroup) & bit);
      if (kRaw ? mq_.raw_bit() : mq_.decode<Lanes::solo>(mq_.context(label))) values += bit;
    });
    return values;
  }

  MqDecoder& mq_;
  const BlockState& block_;
  PatchDecoder<Lanes::solo> patches_;
  RefinementList& list_;
  u32 reciprocal_;
};

}  // namespace jp2cuda::kernels
