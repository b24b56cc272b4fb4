#include "core/layout/tile_geometry.h"

namespace jp2cuda {

TileGeometry::TileGeometry(const ImageSize& size, u32 tile, const TileParameters& parameters,
                           WorkAllowance& allowance, TableMemory* memory)
    : coding_segments_(parameters.tile_coding_segments(), memory),
      resolutions_(memory),
      first_resolutions_(size.components.size() + 1, memory),
      subbands_(memory),
      packet_order_(memory),
      own_liftings_(memory),
      layers_(parameters.coding().layers),
      has_eph_(parameters.coding().has_eph),
      has_color_transform_(parameters.coding().color_transform) {
  const auto components = u32(size.components.size());
  for (u32 c = 0; c < components; ++c) {
    first_resolutions_[c + 1] = first_resolutions_[c] + parameters.coding(c).levels + 1;
  }
  charge(allowance, first_resolutions_.back() * WorkAllowance::kUnitsOfResolution);
  resolutions_.reserve(first_resolutions_.back());
  subbands_.reserve(3 * first_resolutions_.back() - 2 * components);

  const Area area = size.tile_area(tile);
  for (u32 c = 0; c < components; ++c) add_component(c, size.component_area(area, c, 0), parameters);
  order_packets(size, area, parameters, allowance);
}

void TileGeometry::add_component(u32 component, const Area& full, const TileParameters& parameters) {
  const ComponentCoding& coding = parameters.coding(component);
  if (coding.decomposition != 0 && parameters.quantization(component).derived) {
    refuse_part2("arbitrary decompositions with derived quantisation");
  }
  if (const auto lifting = parameters.own_lifting(coding)) own_liftings_.try_emplace(component, *lifting);
  const std::size_t first_subband = subbands_.size();
  u8 across = 0;
  u8 down = 0;
  for (u32 level = 1; level <= coding.levels; ++level) {
    across += splits_across(parameters.split(coding, level));
    down += splits_down(parameters.split(coding, level));
  }
  for (u8 r = 0; r <= coding.levels; ++r) {
    const Split split = r == 0 ? Split::none : parameters.split(coding, coding.levels - r + 1);
    across -= splits_across(split);
    down -= splits_down(split);
    add_resolution({.area = full.reduced(across, down),
                    .component = component,
                    .index = r,
                    .levels_down = u8(coding.levels - r),
                    .halvings_x = across,
                    .halvings_y = down,
                    .split = split,
                    .first_step = u8(subbands_.size() - first_subband),
                    .style = parameters.block_style(component),
                    .reversible = coding.reversible},
                   coding);
  }
}

std::optional<kernels::AnyLevel> TileGeometry::any_level(const Resolution& resolution) const {
  using Direction = kernels::AnyLevel::Direction;
  const auto own = own_liftings_.find(resolution.component);
  if (own == own_liftings_.end() && resolution.split == Split::both) return std::nullopt;
  const auto direction = [](bool is_split, u32 length) {
    return !is_split ? Direction::whole : length == 1 ? Direction::one_sample : Direction::split;
  };
  return kernels::AnyLevel{
      own == own_liftings_.end() ? kernels::lifting_of_part1(resolution.reversible) : own->second,
      direction(splits_across(resolution.split), resolution.area.width()),
      direction(splits_down(resolution.split), resolution.area.height())};
}

// T.800 B.6 and B.7: a code-block is cut down to fit its precinct.
void TileGeometry::add_resolution(Resolution resolution, const ComponentCoding& coding) {
  resolution.precinct_width_log2 = coding.precincts[resolution.index] & 15;
  resolution.precinct_height_log2 = coding.precincts[resolution.index] >> 4;
  resolution.block_width_log2 =
      std::min<u8>(coding.block_width_log2, resolution.precinct_width_log2 - splits_across(resolution.split));
  resolution.block_height_log2 =
      std::min<u8>(coding.block_height_log2, resolution.precinct_height_log2 - splits_down(resolution.split));
  resolution.precincts =
      resolution.area.cells(resolution.precinct_width_log2, resolution.precinct_height_log2);
  resolution.first_precinct = precinct_count_;
  resolution.first_subband = u32(subbands_.size());
  check_limit(precinct_count_ + resolution.precincts.count(), limits::kPrecinctsInTile,
              "precincts in a tile");
  precinct_count_ += u32(resolution.precincts.count());
  resolutions_.push_back(resolution);

  for (u32 i = 0; i < resolution.subband_count(); ++i) {
    const u8 orientation = resolution.orientation(i);
    const Area area = resolution.in_subband(resolution.area, orientation);
    subbands_.push_back(
        {area, area.cells(resolution.block_width_log2, resolution.block_height_log2), orientation});
    block_count_ += subbands_.back().blocks.count();
  }
}

// POC's progressions, if there are any, replace COD's (T.800 B.12.2).
void TileGeometry::order_packets(const ImageSize& size, const Area& tile, const TileParameters& parameters,
                                 WorkAllowance& allowance) {
  charge(allowance, precinct_count_);
  if (parameters.progression_changes().empty()) {
    const Progression all{parameters.coding().order,   0,      kMaxLevels + 1, 0,
                          u32(size.components.size()), layers_};
    return packet_order_.add(all, size, tile, resolutions_);
  }
  for (Progression progression : parameters.progression_changes()) {
    const std::size_t before = packet_order_.precincts_listed();
    progression.layer_end = std::min(progression.layer_end, layers_);
    packet_order_.add(progression, size, tile, resolutions_);
    charge(allowance, resolutions_.size() + 2 * (packet_order_.precincts_listed() - before));
  }
}

bool TileGeometry::list_packets(Table<PacketId>& packets, u64 max_packets) const {
  if (packet_order_.precincts_listed() * layers_ > std::min(max_packets, kMaxListedPackets)) return false;
  packets.reserve(packet_order_.precincts_listed() * layers_);
  Table<u16> next_layers(precinct_count_, packets.get_allocator());
  WorkAllowance ample(kMaxListedPackets, 0);
  packet_order_.walk(next_layers, ample, [&](const PacketId& packet) {
    packets.push_back(packet);
    return true;
  });
  return true;
}

void TileGeometry::charge(WorkAllowance& allowance, u64 units) {
  work_ += units;
  allowance.charge(units);
}

std::size_t TileGeometry::bytes() const {
  return sizeof(*this) + coding_segments_.capacity() + bytes_of(resolutions_) + bytes_of(first_resolutions_) +
         bytes_of(subbands_) + packet_order_.bytes();
}

}  // namespace jp2cuda
