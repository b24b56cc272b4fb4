#include "core/codestream/tile_geometry.h"

namespace jp2cuda {

Area Resolution::blocks_of(u32 precinct, const Subband& subband) const {
  const u32 x = precincts.x0 + precinct % precincts.width();
  const u32 y = precincts.y0 + precinct / precincts.width();
  return subband.area.cells(block_width_log2, block_height_log2)
      .covered_by({x, y, x + 1, y + 1}, precinct_blocks_x_log2(), precinct_blocks_y_log2());
}

void TileGeometry::build(const ImageSize& size, u32 tile, const TileParameters& parameters,
                         WorkAllowance& allowance) {
  area_ = size.tile_area(tile);
  resolutions_.clear();
  first_resolutions_.assign(1, 0);
  u64 precincts = 0;
  for (u32 c = 0; c < size.components.size(); ++c) {
    const ComponentCoding& coding = parameters.coding(c);
    const Area full = size.component_area(area_, c, 0);
    allowance.charge((coding.levels + 1) * WorkAllowance::kUnitsOfResolution);
    for (u8 r = 0; r <= coding.levels; ++r) {
      Resolution resolution{};
      resolution.component = c;
      resolution.index = r;
      resolution.levels_down = coding.levels - r;
      resolution.style = parameters.block_style(c);
      resolution.area = full.reduced(resolution.levels_down);
      resolution.precinct_width_log2 = coding.precincts[r] & 15;
      resolution.precinct_height_log2 = coding.precincts[r] >> 4;
      resolution.block_width_log2 =
          std::min<u8>(coding.block_width_log2, resolution.precinct_width_log2 - (r > 0));
      resolution.block_height_log2 =
          std::min<u8>(coding.block_height_log2, resolution.precinct_height_log2 - (r > 0));
      resolution.precincts =
          resolution.area.cells(resolution.precinct_width_log2, resolution.precinct_height_log2);
      resolution.first_precinct = u32(precincts);
      precincts += resolution.precincts.count();
      check_limit(precincts, limits::kPrecinctsInTile, "precincts in a tile");
      resolutions_.push_back(resolution);
    }
    first_resolutions_.push_back(u32(resolutions_.size()));
  }
  allowance.charge(precincts);
  precinct_count_ = u32(precincts);
}

}  // namespace jp2cuda
