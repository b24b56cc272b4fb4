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

// Multiplying by this stacks a window's three columns in the top bits of the product, without carries.
constexpr u32 kStackColumns = (1U << 29) | (1U << 20) | (1U << 11);

JP2_SHARED_CODE constexpr u32 significance_index(u32 significant) {
  constexpr u32 kSquare = 0x71C7;
  return ((significant & kSquare) * kStackColumns) >> 23;
}

// The index is in the top byte.
JP2_SHARED_CODE constexpr u32 sign_pattern(u32 significant, u32 negative) {
  constexpr u32 kCross = 0x2142;
  return ((significant & kCross) + 2 * (negative & kCross)) * kStackColumns;
}

struct alignas(16) ClassicTables {
  // By state_index(). An entry holds Qe in its low half, the index that follows an LPS in byte 2, and the
  // index that follows an MPS in byte 3, which therefore has the entry's own MPS.
  u32 states[96];
  u8 significance[3][512];  // for LL and LH, for HL, and for HH
  u32 sign[256];            // 4 * context, and at kMpsBit the bit that the decision is XORed with

  JP2_DEVICE const u8* significance_for(u32 orientation) const {
    return significance[orientation == 3 ? 2 : orientation == 1 ? 1 : 0];
  }
};

namespace classic_tables {

constexpr void fill_significance(ClassicTables& tables) {
  for (u32 pattern = 0; pattern < 512; ++pattern) {
    const u32 window = (pattern & 7) | ((pattern & 070) << 3) | ((pattern & 0700) << 6);
    const auto at = [window](int dx, int dy) { return int((window & patch::window_bit(dx, dy)) != 0); };
    const int horizontal = at(-1, 0) + at(1, 0);
    const int vertical = at(0, -1) + at(0, 1);
    const int diagonal = at(-1, -1) + at(1, -1) + at(-1, 1) + at(1, 1);
    const u32 index = significance_index(window);
    tables.significance[0][index] = directional_context(horizontal, vertical, diagonal);
    tables.significance[1][index] = directional_context(vertical, horizontal, diagonal);
    tables.significance[2][index] = diagonal_context(horizontal + vertical, diagonal);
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
    tables.sign[sign_pattern(significant, negative) >> 24] = 4 * coding.context | u32(coding.flips)
                                                                                      << kMpsBit;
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
