// The SIZ segment: the reference grid, its tiles and its components (T.800 A.5.1).
#pragma once

#include <vector>

#include "core/base/area.h"

namespace jp2cuda {

struct ImageSize {
  u16 capabilities = 0;  // Rsiz
  Area area;             // the image area: XOsiz, YOsiz, Xsiz and Ysiz
  u32 tile_x0 = 0;       // XTOsiz
  u32 tile_y0 = 0;       // YTOsiz
  Size tile_size;        // XTsiz and YTsiz
  Size tiles;            // how many across and down
  std::vector<Channel> components;

  // Unless it is `to_decode`, nothing is checked that does not bear on the picture's size, and `tiles` is
  // empty.
  static ImageSize parse(Bytes segment, bool to_decode = true);

  u32 tile_count() const { return tiles.width * tiles.height; }
  Area tile_area(u32 tile) const;

  // An area of the reference grid, as a component has it with `reduce` levels dropped (B.2, B.5).
  Area component_area(const Area& on_grid, u32 component, u32 reduce) const {
    return on_grid.sampled(components[component].step_x, components[component].step_y).reduced(reduce);
  }
};

// The tiles that hold some of the windows' samples, in raster order.
std::vector<u32> tiles_touched(const ImageSize& size, std::span<const Area> windows, u32 reduce);

// Whether the windows leave out some samples of a tile, in a component that is wanted.
bool cuts_tile(const ImageSize& size, u32 tile, std::span<const Area> windows, u32 reduce);

// Ssiz, or a palette's B: the sign, over the depth less one.
Channel parse_depth(u8 code);

}  // namespace jp2cuda
