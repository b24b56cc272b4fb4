// The two wavelets as lifting steps (T.800 Annex F), each with its colour transform (Annex G).
//
// Step 0 changes the even samples, step 1 the odd ones, and so on in turn.
#pragma once

#include "kernels/wavelet_jobs.h"

namespace jp2cuda::kernels {

struct Reversible53 {
  using Value = u32;  // two's complement; unsigned, so that the sums of a damaged block wrap harmlessly
  static constexpr int kSteps = filter_reach(true);

  JP2_DEVICE static Value from_word(u32 word) { return word; }
  JP2_DEVICE static u32 to_word(Value value) { return value; }
  JP2_DEVICE static i32 to_integer(Value value) { return i32(value); }
  JP2_DEVICE static Value scale(Value value, bool /*high_x*/, bool /*high_y*/) { return value; }

  JP2_DEVICE static Value lift(int step, Value value, Value before, Value after) {
    return step == 0 ? value - (i32(before + after + 2) >> 2) : value + (i32(before + after) >> 1);
  }

  // Lifting halves a lone high-pass sample, rounding down. This makes it round toward zero.
  JP2_DEVICE static Value prepare_lone(Value value) { return value + (value >> 31); }

  JP2_DEVICE static void to_rgb(Value& first, Value& second, Value& third) {
    const Value green = first - (i32(second + third) >> 2);
    first = third + green;
    third = second + green;
    second = green;
  }
};

struct Irreversible97 {
  using Value = float;
  static constexpr int kSteps = filter_reach(false);

  JP2_DEVICE static Value from_word(u32 word) { return __uint_as_float(word); }
  JP2_DEVICE static u32 to_word(Value value) { return __float_as_uint(value); }
  JP2_DEVICE static i32 to_integer(Value value) { return __float2int_rn(value); }

  // Both directions' scaling steps at once: K for low-pass, 1 / K for high-pass.
  JP2_DEVICE static Value scale(Value value, bool high_x, bool high_y) {
    constexpr double kK = 1.230174104914001;
    return high_x != high_y ? value : value * float(high_x ? 1 / (kK * kK) : kK * kK);
  }

  JP2_DEVICE static Value lift(int step, Value value, Value before, Value after) {
    constexpr float kWeights[] = {0.443506852043971F, 0.882911075530934F, -0.052980118572961F,
                                  -1.586134342059924F};
    return value - kWeights[step] * (before + after);
  }

  JP2_DEVICE static Value prepare_lone(Value value) { return value; }

  JP2_DEVICE static void to_rgb(Value& first, Value& second, Value& third) {
    const Value luma = first;
    const Value cb = second;
    const Value cr = third;
    first = luma + 1.402F * cr;
    second = luma - 0.34413F * cb - 0.71414F * cr;
    third = luma + 1.772F * cb;
  }
};

}  // namespace jp2cuda::kernels
