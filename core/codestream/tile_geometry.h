// How a tile divides into components, resolutions, subbands, precincts and code-blocks (T.800 B.3 to B.7).
#pragma once

#include <span>
#include <vector>

#include "core/codestream/image_size.h"
#include "core/codestream/limits.h"
#include "core/codestream/parameters.h"

namespace jp2cuda {

struct Subband {
  Area area;
  u8 orientation;  // 0 LL, 1 HL, 2 LH, 3 HH
};

struct Resolution {
  Area area;
  Area precincts;      // indices in the partition of this resolution
  u32 first_precinct;  // among the tile's
  u32 component;
  u8 index;        // 0 is the lowest
  u8 levels_down;  // from the full size
  u8 style;
  u8 precinct_width_log2;
  u8 precinct_height_log2;
  u8 block_width_log2;
  u8 block_height_log2;

  u32 band_count() const { return index == 0 ? 1 : 3; }
  Subband band(u32 i) const {
    return index == 0 ? Subband{area, 0} : Subband{area.subband(i + 1), u8(i + 1)};
  }

  // A precinct's size in a subband, counted in code-blocks.
  u32 precinct_blocks_x_log2() const { return precinct_width_log2 - (index > 0) - block_width_log2; }
  u32 precinct_blocks_y_log2() const { return precinct_height_log2 - (index > 0) - block_height_log2; }

  // The indices of the code-blocks that the nth precinct has in a subband.
  Area blocks_of(u32 precinct, const Subband& subband) const;
};

class TileGeometry {
 public:
  void build(const ImageSize& size, u32 tile, const TileParameters& parameters, WorkAllowance& allowance);

  const Area& area() const { return area_; }
  u32 precinct_count() const { return precinct_count_; }

  // By component, and from the lowest resolution up.
  std::span<const Resolution> resolutions() const { return resolutions_; }
  std::span<const Resolution> resolutions(u32 component) const {
    return resolutions().subspan(first_resolutions_[component],
                                 first_resolutions_[component + 1] - first_resolutions_[component]);
  }

 private:
  Area area_;
  u32 precinct_count_ = 0;
  std::vector<Resolution> resolutions_;
  std::vector<u32> first_resolutions_;
};

}  // namespace jp2cuda
