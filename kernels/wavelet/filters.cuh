// What a strip is lifted with: one of Part 1's two wavelets (T.800 Annex F), whose steps are compiled in, or
// those of an AnyLevel. Each has its colour transform (Annex G).
#pragma once

#include "kernels/wavelet_jobs.h"

namespace jp2cuda::kernels {

enum Along { kRow, kColumn };

struct Reversible {
  using Value = u32;  // two's complement; unsigned, so that the sums of a damaged block wrap harmlessly
  static constexpr bool kIsNarrow = false;

  JP2_DEVICE static Value from_word(u32 word) { return word; }
  JP2_DEVICE static Value from_narrow(u32 value, float /*half_step*/) { return value; }
  JP2_DEVICE static u32 to_word(Value value) { return value; }
  JP2_DEVICE static i32 to_integer(Value value) { return i32(value); }
  JP2_DEVICE static Value scale(Value value, bool /*high_x*/, bool /*high_y*/) { return value; }

  JP2_DEVICE static void to_rgb(Value& first, Value& second, Value& third) {
    const Value green = first - (i32(second + third) >> 2);
    first = third + green;
    third = second + green;
    second = green;
  }
};

struct Irreversible {
  using Value = float;
  static constexpr bool kIsNarrow = false;

  JP2_DEVICE static Value from_word(u32 word) { return __uint_as_float(word); }
  // It is rounded by itself, as a wide coefficient was, so both give the same samples.
  JP2_DEVICE static Value from_narrow(u32 value, float half_step) {
    return __fmul_rn(float(i32(value)), half_step);
  }
  JP2_DEVICE static u32 to_word(Value value) { return __float_as_uint(value); }
  JP2_DEVICE static i32 to_integer(Value value) { return __float2int_rn(value); }
  JP2_DEVICE static Value prepare_lone(Along /*along*/, Value value) { return value; }

  JP2_DEVICE static void to_rgb(Value& first, Value& second, Value& third) {
    const Value luma = first;
    const Value cb = second;
    const Value cr = third;
    first = luma + 1.402F * cr;
    second = luma - 0.34413F * cb - 0.71414F * cr;
    third = luma + 1.772F * cb;
  }
};

// A line of one sample needs no case of its own: it extends to a constant, the planner supplies zeros for the
// missing subbands, and these steps then copy a low-pass sample and halve a high-pass one.
struct Reversible53 : Reversible {
  static constexpr int kSteps = filter_reach(true);
  static constexpr bool kIsPart1 = true;

  JP2_DEVICE Reversible53(const AnyLevel* /*levels*/, u32 /*job*/) {}
  JP2_DEVICE static u32 column_step() { return 1; }

  JP2_DEVICE static Value lift(Along /*along*/, int step, Value value, Value before, Value after) {
    return step == 0 ? value - (i32(before + after + 2) >> 2) : value + (i32(before + after) >> 1);
  }

  // Lifting halves a lone high-pass sample, rounding down. This makes it round toward zero.
  JP2_DEVICE static Value prepare_lone(Along /*along*/, Value value) { return value + (value >> 31); }
};

struct Irreversible97 : Irreversible {
  static constexpr int kSteps = filter_reach(false);
  static constexpr bool kIsPart1 = true;

  JP2_DEVICE Irreversible97(const AnyLevel* /*levels*/, u32 /*job*/) {}
  JP2_DEVICE static u32 column_step() { return 1; }

  // Both directions' scaling steps at once.
  JP2_DEVICE static Value scale(Value value, bool high_x, bool high_y) {
    return high_x != high_y ? value : value * float(high_x ? 1 / (kGain97 * kGain97) : kGain97 * kGain97);
  }

  JP2_DEVICE static Value lift(Along /*along*/, int step, Value value, Value before, Value after) {
    constexpr Lifting kLifting = lifting_of_part1(false);
    return value - kLifting.steps[step].weight * (before + after);
  }
};

// The same filter, on HL, LH and HH bands of 16 bits.
template <class Filter>
struct Narrow : Filter {
  using Filter::Filter;
  static constexpr bool kIsNarrow = true;
};

// A warp's lanes may have different levels, so a direction that is not split takes steps that do nothing.
class AnyReversible : public Reversible {
 public:
  static constexpr int kSteps = Lifting::kMaxSteps;
  static constexpr bool kIsPart1 = false;

  JP2_DEVICE AnyReversible(const AnyLevel* levels, u32 job) : level_(levels[job]) {}
  JP2_DEVICE u32 column_step() const { return level_.column_step(); }

  JP2_DEVICE Value lift(Along along, int step, Value value, Value before, Value after) const {
    const Lifting::Step& own = level_.lifting.steps[step];
    const auto change = u32((i64(own.factor) * i32(before + after) + own.offset) >> own.shift);
    return direction(along) == AnyLevel::Direction::split ? value - change : value;
  }

  JP2_DEVICE Value prepare_lone(Along along, Value value) const {
    return direction(along) == AnyLevel::Direction::one_sample ? i32(value) >> 1 : value;
  }

 private:
  JP2_DEVICE AnyLevel::Direction direction(Along along) const { return along == kRow ? level_.x : level_.y; }

  AnyLevel level_;
};

class AnyIrreversible : public Irreversible {
 public:
  static constexpr int kSteps = Lifting::kMaxSteps;
  static constexpr bool kIsPart1 = false;

  JP2_DEVICE AnyIrreversible(const AnyLevel* levels, u32 job) : column_step_(levels[job].column_step()) {
    const AnyLevel& level = levels[job];
    JP2_UNROLL
    for (int i = 0; i < kSteps; ++i) {
      weights_[kRow][i] = level.x == AnyLevel::Direction::split ? level.lifting.steps[i].weight : 0;
      weights_[kColumn][i] = level.y == AnyLevel::Direction::split ? level.lifting.steps[i].weight : 0;
    }
    JP2_UNROLL
    for (int i = 0; i < 4; ++i) {
      scales_[i] =
          scale_of(level.x, i % 2, level.lifting.gain) * scale_of(level.y, i / 2, level.lifting.gain);
    }
  }

  JP2_DEVICE Value scale(Value value, bool high_x, bool high_y) const {
    return value * scales_[high_x + 2 * high_y];
  }

  JP2_DEVICE Value lift(Along along, int step, Value value, Value before, Value after) const {
    return value - weights_[along][step] * (before + after);
  }

  JP2_DEVICE u32 column_step() const { return column_step_; }

 private:
  JP2_DEVICE static float scale_of(AnyLevel::Direction direction, bool is_high, float gain) {
    if (direction == AnyLevel::Direction::split) return is_high ? 1 / gain : gain;
    return direction == AnyLevel::Direction::one_sample && is_high ? 0.5F : 1;
  }

  u32 column_step_;
  float weights_[2][kSteps];
  float scales_[4];
};

}  // namespace jp2cuda::kernels
