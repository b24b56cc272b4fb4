// The context labels of classic tier-1 (T.800 D.3).
#pragma once

#include "kernels/types.h"

namespace jp2cuda::kernels {

// Context labels: 0 to 8 code significance, 9 to 13 signs, and 14 to 16 refinement.
constexpr u32 kLoneRefinementContext = 14;
constexpr u32 kFirstRefinementContext = 15;
constexpr u32 kLaterRefinementContext = 16;
constexpr u32 kRunContext = 17;
constexpr u32 kContexts = 18;

// T.800 Table D.4.
JP2_SHARED_CODE u32 refinement_context(bool was_refined, bool has_neighbour) {
  return was_refined ? kLaterRefinementContext : kLoneRefinementContext + has_neighbour;
}

// T.800 Table D.1, from the numbers of significant neighbours along and across the subband's low-pass
// direction, and diagonally.
constexpr u8 directional_context(int along, int across, int diagonal) {
  if (along == 2) return 8;
  if (along == 1) return across ? 7 : diagonal ? 6 : 5;
  return u8(across ? 2 + across : lesser(diagonal, 2));
}

constexpr u8 diagonal_context(int straight, int diagonal) {
  if (diagonal >= 3) return 8;
  return u8(3 * diagonal + lesser(straight, diagonal == 2 ? 1 : 2));
}

struct SignCoding {
  u32 context;
  bool flips;
};

// T.800 Table D.3, from the horizontal and vertical contributions, each -1, 0 or 1.
constexpr SignCoding sign_coding(int horizontal, int vertical) {
  const int combined = 3 * horizontal + vertical;
  return {u32(9 + greater(combined, -combined)), combined < 0};
}

}  // namespace jp2cuda::kernels
