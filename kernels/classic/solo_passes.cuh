// The coding passes of a code-block that has a warp to itself.
//
// A frame that is decoded alone lasts as long as its longest block, whose decisions are serial. So all else
// is taken off their path: each lane keeps the neighbourhood and the context of one sample, and the state of
// one context. Every lane makes every decision, and none ever branches away from the others.
#pragma once

#include "kernels/classic/mq_decoder.cuh"
#include "kernels/classic/solo_state.cuh"

namespace jp2cuda::kernels {

class SoloPasses {
 public:
  JP2_DEVICE SoloPasses(MqDecoder& mq, const SoloState& state, ContextRules rules)
      : mq_(mq), state_(state), rules_(rules) {}

  JP2_DEVICE void reset_contexts() {
    context_ = lane_index() < kContexts ? mq_.first_entry(lane_index()) : 0;
  }

  // T.800 D.3.1.
  template <bool kRaw>
  JP2_DEVICE void propagate_significance(u32 plane) {
    state_.for_each_group(plane, [&](SoloSample& own) {
      const bool is_open = own.is_open();
      own.marks &= ~SoloSample::kVisited;
      find_significant<kRaw, false>(own, [&](bool is_ahead) {
        const bool is_coded = is_ahead & is_open & own.has_neighbour();
        if (is_coded) own.marks = SoloSample::kVisited;
        return Samples{__ballot_sync(kAllLanes, is_coded), rules_.label(own.around)};
      });
    });
  }

  // D.3.3.
  template <bool kRaw>
  JP2_DEVICE void refine_magnitudes(u32 plane) {
    state_.for_each_group(plane, [&](SoloSample& own) {
      const bool is_coded = own.is_significant() && own.marks != SoloSample::kVisited;
      const Samples coded{__ballot_sync(kAllLanes, is_coded),
                          refinement_context(own.marks, own.has_neighbour())};
      u32 ones = __ballot_sync(kAllLanes, own.is_significant()) - coded.lanes;
      if (is_coded) own.marks = SoloSample::kRefined;
      if (coded.lanes) ones += decode_all<kRaw>(queue_of(coded));
      own.set_plane(ones);
    });
  }

  // D.3.4.
  JP2_DEVICE void clean_up(u32 plane) {
    state_.for_each_group(plane, [&](SoloSample& own) {
      const bool is_coded = own.is_open() && !own.marks;
      find_significant<false, true>(own, [&](bool is_ahead) {
        const u32 quiet = __ballot_sync(kAllLanes, is_ahead & is_coded & !own.has_neighbour());
        const u32 runs = patch::tops_of_whole_columns(quiet) & SoloSample::kTopLanes;
        const u32 label = rules_.label(own.around);
        return Samples{__ballot_sync(kAllLanes, is_ahead & is_coded) - patch::below_tops(runs),
                       (runs >> lane_index()) & 1 ? kRunContext : label};
      });
      const u32 ones = __ballot_sync(kAllLanes, is_coded && own.is_significant());
      if (plane == 0) {
        own.set_plane(ones);
      } else if (ones) {
        own.add_to_plane(ones);
      }
    });
  }

 private:
  // Those of a group that a pass has yet to code, as far as is known.
  struct Samples {
    u32 lanes;
    u32 label;  // of this lane's context
  };

  // The same as a linked list. A link has a lane in its low byte and a label above, or is -1 at the end.
  struct Queue {
    JP2_DEVICE static i32 link(int lane, u32 label) { return lane | i32(label << 8); }
    JP2_DEVICE static u32 label_of(i32 link) { return u32(link) >> 8; }
    JP2_DEVICE bool empty() const { return first < 0; }

    i32 first;
    i32 second;
    i32 after_own;  // this lane's sample
    u32 entry;      // of the first's context
  };

  JP2_DEVICE u32 sign_coding_of(const SoloSample& own) const {
    return rules_.sign(own.around, own.negative_window());
  }

  JP2_DEVICE u32 entry_of(u32 label) const { return __shfl_sync(kAllLanes, context_, label); }

  JP2_DEVICE Queue queue_of(const Samples& samples) const {
    const int first = highest_bit(samples.lanes);
    const int next = highest_bit(low_bits(samples.lanes, lane_index()));
    const u32 first_label = __shfl_sync(kAllLanes, samples.label, first);
    const i32 after_own = Queue::link(next, __shfl_sync(kAllLanes, samples.label, next));
    const u32 entry = entry_of(first_label);
    return {Queue::link(first, first_label), i32(__shfl_sync(kAllLanes, after_own, first)), after_own, entry};
  }

  // One test makes one branch, and a branch takes a third of a decision's time.
  JP2_DEVICE bool can_go_on(i32 link, int bits) const {
    return i32(opaque(link | (mq_.spare() - bits))) >= 0;
  }

  // `label` may be an entry of the sign table.
  JP2_DEVICE bool decode(u32 label, u32& entry, u32 flip = 0) {
    const bool one = mq_.decode<Lanes::solo>(entry, entry, flip);
    if ((label ^ lane_index()) % tuning::kWarp == 0) context_ = entry;
    return one;
  }

  // The next context, and the link after it, are on their way while the decision is made.
  template <bool kRaw>
  JP2_DEVICE bool decode_first(Queue& queue) {
    const u32 label = Queue::label_of(queue.first);
    const u32 next_entry = entry_of(Queue::label_of(queue.second));
    queue.first = queue.second;
    queue.second = i32(__shfl_sync(kAllLanes, queue.after_own, queue.second));
    const bool one = kRaw ? mq_.raw_bit() : decode(label, queue.entry);
    if (Queue::label_of(queue.first) != label) queue.entry = next_entry;
    return one;
  }

  // Returns the lanes whose decision is 1. Two decisions share a branch, and one past the end has a context
  // whose entry is 0.
  template <bool kRaw>
  JP2_DEVICE u32 decode_all(Queue queue) {
    constexpr int kAtOnce = kRaw ? 1 : 2;
    constexpr int kBits = (kAtOnce - 1) * MqDecoder::kMaxShift;
    u32 ones = 0;
    do {
      if (!mq_.has_spare(kBits)) mq_.top_up();
      do {
        i32 link;
        JP2_UNROLL
        for (int i = 0; i < kAtOnce; ++i) {
          link = queue.first;
          if (decode_first<kRaw>(queue)) ones += shifted<1>(link);
        }
        queue.first |= link >> 31;
      } while (can_go_on(queue.first, kBits));
    } while (!queue.empty());
    return ones;
  }

  // samples_left(is_ahead) is called at the start, and after each sample that becomes significant. The lanes
  // learn their new contexts while its sign is decoded.
  template <bool kRaw, bool kHasRuns, class SamplesLeft>
  JP2_DEVICE void find_significant(SoloSample& own, SamplesLeft samples_left) {
    constexpr int kBits = MqDecoder::kMaxShiftBeforeSign;
    const Samples samples = samples_left(true);
    if (!samples.lanes) return;
    Queue queue = queue_of(samples);
    u32 own_sign = sign_coding_of(own);
    do {
      if (!mq_.has_spare(kBits)) mq_.top_up();
      do {
        i32 link;
        u32 sign;
        bool one;
        do {
          link = queue.first;
          sign = __shfl_sync(kAllLanes, own_sign, link);  // the same for every sample of a run
          one = decode_first<kRaw>(queue);
        } while (can_go_on(one ? -1 : queue.first, kBits));
        if (!one) break;
        u32 entry = entry_of(sign);
        u32 lane = link % tuning::kWarp;
        if (kHasRuns && Queue::label_of(link) == kRunContext) lane -= mq_.decode_uniform<2>();
        const u32 found = SoloSample::window_bit_of(lane);
        own.around += found;
        const Samples left = samples_left(lane_index() < lane);
        if (kRaw ? mq_.raw_bit() : decode(sign, entry, sign)) own.around += found * SoloSample::kNegative;
        queue = queue_of(left);
        own_sign = sign_coding_of(own);
      } while (can_go_on(queue.first, kBits));
    } while (!queue.empty());
  }

  MqDecoder& mq_;
  const SoloState& state_;
  ContextRules rules_;
  u32 context_ = 0;  // the entry of the one whose label is this lane's number
};

}  // namespace jp2cuda::kernels
