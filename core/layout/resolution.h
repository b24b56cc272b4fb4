// A resolution of a tile-component, and how it divides into subbands, precincts and code-blocks (T.800 B.5 to
// B.7).
#pragma once

#include "core/base/area.h"

namespace jp2cuda {

struct Subband {
  Area area;
  Area blocks;     // indices in the code-block partition
  u8 orientation;  // 0 LL, 1 HL, 2 LH, 3 HH
};

struct Resolution {
  Area area;
  Area precincts;      // indices in the precinct partition
  u32 first_precinct;  // among the tile's
  u32 first_subband;   // likewise
  u32 component;
  u8 index;        // r: 0 is the lowest
  u8 levels_down;  // from the full size
  u8 style;        // of its code-blocks
  bool reversible;
  u8 precinct_width_log2;  // PPx and PPy
  u8 precinct_height_log2;
  u8 block_width_log2;  // xcb' and ycb'
  u8 block_height_log2;

  u32 subband_count() const { return index == 0 ? 1 : 3; }

  // A precinct's size in a subband, counted in code-blocks.
  u32 precinct_blocks_x_log2() const { return precinct_width_log2 - (index > 0) - block_width_log2; }
  u32 precinct_blocks_y_log2() const { return precinct_height_log2 - (index > 0) - block_height_log2; }

  // The number, among the tile's, of the precinct at (x, y) of the partition.
  u32 precinct_at(u32 x, u32 y) const {
    return first_precinct + (y - precincts.y0) * precincts.width() + (x - precincts.x0);
  }

  // The opposite: a single cell of the partition.
  Area cell_of(u32 precinct) const {
    const u32 x = precincts.x0 + (precinct - first_precinct) % precincts.width();
    const u32 y = precincts.y0 + (precinct - first_precinct) / precincts.width();
    return {x, y, x + 1, y + 1};
  }
};

}  // namespace jp2cuda
