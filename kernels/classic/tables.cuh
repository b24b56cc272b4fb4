// The MQ coder's states and the context labels of classic tier-1, built at compile time.
#pragma once

#include "kernels/classic/contexts.h"
#include "kernels/classic/mq_states.h"
#include "kernels/patch.cuh"

namespace jp2cuda::kernels {

// The UNIFORM context stays in the last state, and so needs no memory.
constexpr u32 kUniformQe = kMqStates[46].qe;

// The MPS is bit 2 of the index, where MqDecoder finds it with no shift.
JP2_SHARED_CODE constexpr u32 state_index(u32 state, u32 mps) { return state / 4 * 8 + 4 * mps + state % 4; }

constexpr u32 kMpsBit = 26;  // of an entry of ClassicTables::states

// Each of these multiplies a window's bits into a table's index, in the top byte and without carries.
JP2_SHARED_CODE constexpr u32 significance_pattern(u32 significant) {
  return (significant & patch::kNeighbours) * ((1U << 25) | (1U << 16));
}

JP2_SHARED_CODE constexpr u32 sign_pattern(u32 significant, u32 negative) {
  constexpr u32 kCross = 0x2142;
  return ((significant & kCross) + 2 * (negative & kCross)) * ((1U << 29) | (1U << 20) | (1U << 11));
}

struct alignas(16) ClassicTables {
  // By state_index(). An entry holds Qe in its low half, the index that follows an LPS in byte 2, and the
  // index that follows an MPS in byte 3, which therefore has the entry's own MPS.
  u32 states[96];
  u8 significance[3 * 256];  // for LL and LH, for HL, and for HH
  u32 sign[256];             // the context, and at kMpsBit the bit that the decision is XORed with
};

// The contexts of a subband's samples, from their windows.
class ContextRules {
 public:
  JP2_DEVICE ContextRules(const ClassicTables& tables, u32 orientation)
      : tables_(tables), first_(opaque(256 * (orientation == 3 ? 2 : orientation % 2))) {}

  // T.800 D.3.1.
  JP2_DEVICE u32 label(u32 significant) const {
    return tables_.significance[weighted_byte(significance_pattern(significant), 1U << 24, first_)];
  }

  // D.3.2. It is an entry of ClassicTables::sign.
  JP2_DEVICE u32 sign(u32 significant, u32 negative) const {
    return entry_by_byte(tables_.sign, sign_pattern(significant, negative), 4U << 24);
  }

 private:
  const ClassicTables& tables_;
  u32 first_;
};

namespace classic_tables {

constexpr void fill_significance(ClassicTables& tables) {
  for (u32 pattern = 0; pattern < 512; ++pattern) {
    const u32 window = (pattern & 7) | ((pattern & 070) << 3) | ((pattern & 0700) << 6);
    const auto at = [window](int dx, int dy) { return int((window & patch::window_bit(dx, dy)) != 0); };
    const int horizontal = at(-1, 0) + at(1, 0);
    const int vertical = at(0, -1) + at(0, 1);
    const int diagonal = at(-1, -1) + at(1, -1) + at(-1, 1) + at(1, 1);
    const u32 index = significance_pattern(window) >> 24;
    tables.significance[index] = directional_context(horizontal, vertical, diagonal);
    tables.significance[256 + index] = directional_context(vertical, horizontal, diagonal);
    tables.significance[512 + index] = diagonal_context(horizontal + vertical, diagonal);
  }
}

constexpr void fill_sign(ClassicTables& tables) {
  const u32 places[4] = {patch::window_bit(-1, 0), patch::window_bit(1, 0), patch::window_bit(0, -1),
                         patch::window_bit(0, 1)};
  for (int pattern = 0; pattern < 3 * 3 * 3 * 3; ++pattern) {
    u32 significant = 0;
    u32 negative = 0;
    int sums[2] = {};
    for (int i = 0, rest = pattern; i < 4; ++i, rest /= 3) {
      const int sign = rest % 3 - 1;
      significant |= sign ? places[i] : 0;
      negative |= sign < 0 ? places[i] : 0;
      sums[i / 2] += sign;
    }
    const SignCoding coding = sign_coding(clamped(sums[0], -1, 1), clamped(sums[1], -1, 1));
    tables.sign[sign_pattern(significant, negative) >> 24] = coding.context | u32(coding.flips) << kMpsBit;
  }
}

constexpr ClassicTables build() {
  ClassicTables tables{};
  for (u32 index = 0; index < 2 * 47; ++index) {
    const MqState& state = kMqStates[index / 2];
    const u32 mps = index % 2;
    tables.states[state_index(index / 2, mps)] = (state_index(state.after_mps, mps) << 24) |
                                                 (state_index(state.after_lps, mps ^ state.switches) << 16) |
                                                 state.qe;
  }
  fill_significance(tables);
  fill_sign(tables);
  return tables;
}

}  // namespace classic_tables

}  // namespace jp2cuda::kernels
