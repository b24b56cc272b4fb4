#include "core/fallback/inspect_tiles.h"

#include "core/fallback/segmentation_symbols.h"
#include "core/fallback/shallow_tile.h"
#include "core/fallback/tidy_codestream.h"
#include "core/jobs/tile_planner.h"
#include "core/packets/excerpt.h"

namespace jp2cuda {
namespace {

// OpenJPEG sets up every code-block of a tile, whether or not it has data, and takes far longer over each.
constexpr u64 kUnitsOfBlock = 8;

WorkAllowance allowance_for(const Codestream& codestream, std::span<const Area> windows) {
  u64 samples = 0;
  for (const Area& window : windows) samples += window.count();
  return {codestream.range().length, 2 * kUnitsOfBlock * samples};
}

u32 max_planes(const Quantization& quantization) {
  i32 exponent = 1;
  for (const Quantization::Step& step : quantization.steps) exponent = std::max(exponent, step.exponent);
  return quantization.guard_bits + exponent;
}

// Each layer adds at most one contribution to a code-block, and so does each new codeword segment.
u64 max_contributions(const TileParameters& parameters, const Resolution& resolution) {
  using namespace kernels::style;
  const u32 layers = parameters.coding().layers;
  const u32 planes = std::min(
      parameters.roi_shift(resolution.component) + max_planes(parameters.quantization(resolution.component)),
      u32(kernels::kMaxBitPlanes));
  if (resolution.style & (kBypass | kTerminateAll)) return 3 * planes;
  return std::min(resolution.style & kHt ? 2 * layers : layers, 3 * planes);
}

void count_geometry(const TileGeometry& geometry, const TileParameters& parameters, TileCounts& counts) {
  u64 max_resolutions = 0;
  u64 max_precincts = 0;
  for (const Resolution& resolution : geometry.resolutions()) {
    u64 blocks = 0;
    for (const Subband& subband : geometry.subbands(resolution)) blocks += subband.blocks.count();
    counts.ht |= (resolution.style & kernels::style::kHt) != 0;
    counts.block = {std::max(counts.block.width, 1U << resolution.block_width_log2),
                    std::max(counts.block.height, 1U << resolution.block_height_log2)};
    counts.precincts += resolution.precincts.count() * resolution.subband_count();
    counts.blocks += blocks;
    counts.contributions += blocks * max_contributions(parameters, resolution);
    max_resolutions = std::max<u64>(max_resolutions, resolution.index + 1);
    max_precincts = std::max(max_precincts, resolution.precincts.count());
  }
  counts.resolutions = geometry.resolutions().size();
  // A contribution's length takes at least three bits of a packet header.
  counts.contributions = std::min(counts.contributions, 3 * counts.bytes);
  const u64 components = geometry.resolutions().back().component + 1;
  counts.packet_slots = parameters.coding().layers * components * max_resolutions * max_precincts;
}

TileCounts count_tile(const Codestream& codestream, u32 tile, const TileData& data,
                      WorkAllowance& allowance) {
  TileCounts counts{tile};
  TileHeader header;
  try {
    header.read(codestream, data);
  } catch (const Error&) {
    return counts;  // TileIndex meets the same fault, and reports it
  }
  if (header.parts().empty()) return counts;
  for (const TilePart& part : header.parts()) {
    counts.bytes += part.header.size() + part.ppm_share.size() + part.body.size();
  }
  const TileGeometry geometry(codestream.size(), tile, header.parameters(), allowance,
                              std::pmr::get_default_resource());
  count_geometry(geometry, header.parameters(), counts);
  return counts;
}

// One thread reads the whole tile, so one store has them all.
std::span<const Contribution> contributions_of(const TileIndex& tile) {
  return tile.stores().front().contributions();
}

bool is_ht(const TileIndex& tile, const Contribution& contribution) {
  return tile.stores().front().blocks()[contribution.block].coder == CodeBlock::Coder::ht;
}

[[noreturn]] void refuse(const char* feature) {
  fail(Code::unsupported, "OpenJPEG cannot decode ", feature, " correctly, and no GPU is in use");
}

void require_part1(const TileIndex& tile, const ImageSize& size) {
  for (u32 c = 0; c < size.components.size(); ++c) {
    if (const char* feature = tile.header().parameters().part2_feature(c)) refuse(feature);
  }
}

// Given one of these, OpenJPEG may give wrong pixels and no error. Its HT decoder, for one, takes a single
// set of passes from a single packet.
void require_decodable_blocks(const TileIndex& tile, const BlockLists& jobs) {
  for (const kernels::ClassicJob& job : jobs.classic) {
    if (job.roi_shift && (job.style & kernels::style::kBypass)) {
      refuse("a region of interest with arithmetic coder bypass");
    }
  }
  for (const Resolution& resolution : tile.geometry()->resolutions()) {
    if (resolution.style & kernels::style::kMixed) refuse("a mix of HT and classic code-blocks");
    if (resolution.style & ~tile.header().parameters().coding(resolution.component).style &
        kernels::style::kHt) {
      refuse("HT code-blocks that only the CAP segment declares");
    }
  }
  if (jobs.ht.empty()) return;
  if (tile.header().parameters().coding().layers > 1) refuse("HTJ2K with several quality layers");
  for (const kernels::HtJob& job : jobs.ht) {
    if (job.roi_shift) refuse("HTJ2K with a region of interest");
  }
  for (const Contribution& contribution : contributions_of(tile)) {
    if (contribution.first_pass >= 3 && is_ht(tile, contribution)) {
      refuse("HTJ2K with placeholder passes or several HT sets");
    }
  }
}

// Whether a precinct's side on the reference grid is too long for OpenJPEG's 32-bit arithmetic.
bool overflows(u32 side_log2, u32 step) { return side_log2 >= 31 || u64(step) << side_log2 >> 32 != 0; }

// With no error, OpenJPEG skips the packets of such precincts in a progression by position (T.800 B.12.1.3 to
// B.12.1.5), and ends the wavelet at the last resolution that a progression names.
void require_decodable_progressions(const TileIndex& tile, const ImageSize& size, u32 reduce) {
  const std::vector<Progression>& changes = tile.header().parameters().progression_changes();
  const auto by_position = [](const auto& progression) { return progression.order >= Order::rpcl; };
  const bool positional = changes.empty() ? by_position(tile.header().parameters().coding())
                                          : std::any_of(changes.begin(), changes.end(), by_position);
  for (const Resolution& resolution : tile.geometry()->resolutions()) {
    if (resolution.area.empty()) continue;
    const Channel& component = size.components[resolution.component];
    if (positional &&
        (overflows(resolution.precinct_width_log2 + resolution.levels_down, component.step_x) ||
         overflows(resolution.precinct_height_log2 + resolution.levels_down, component.step_y))) {
      refuse("a progression by position with this many decomposition levels");
    }
    const auto names_it = [&](const Progression& p) {
      return p.resolution_begin <= resolution.index && resolution.index < p.resolution_end &&
             p.component_begin <= resolution.component && resolution.component < p.component_end &&
             p.layer_end > 0;
    };
    if (resolution.levels_down == reduce && !changes.empty() &&
        std::none_of(changes.begin(), changes.end(), names_it)) {
      refuse("progression changes that leave out the highest resolution");
    }
  }
}

// OpenJPEG would take them for data. One would end the header of the first packet that has some.
void require_declared_eph(const TileIndex& tile) {
  if (tile.header().parameters().coding().has_eph) return;
  std::vector<u8> headers;
  for (const TilePart& part : tile.header().parts()) part.append_packed_headers(headers);
  if (!tile.header().packed_headers()) {
    const u8* data = contributions_of(tile).front().data;
    for (const TilePart& part : tile.header().parts()) {
      if (part.body.size() >= 2 && data >= part.body.data() + 2 &&
          data <= part.body.data() + part.body.size()) {
        headers.assign(data - 2, data);
      }
    }
  }
  for (std::size_t at = 0; at < headers.size(); ++at) {
    if (has_marker(headers, at, marker::kEph)) refuse("EPH markers that COD does not declare");
  }
}

// A marker among an HT block's MEL bytes makes OpenJPEG 2.5.0 abort the process. They lie in the suffix of
// the cleanup segment, whose length is in its last twelve bits.
bool has_marker_in_ht_block(const TileIndex& index) {
  for (const Contribution& contribution : contributions_of(index)) {
    const bool ht = is_ht(index, contribution);
    if (!ht || contribution.first_pass != 0 || contribution.length < 2) continue;
    const u8* end = contribution.data + contribution.length;
    const u32 suffix = std::min<u32>(16 * end[-1] + (end[-2] & 15), contribution.length);
    if (std::adjacent_find(end - suffix, end, [](u8 a, u8 b) { return a == 0xFF && b > 0x8F; }) != end) {
      return true;
    }
  }
  return false;
}

// OpenJPEG takes the packets past the end of the data for empty ones, but still wants their EPH markers.
void append_empty_packets(InspectedTile& tile, const TileGeometry& geometry) {
  u64 left = tile.packet_bytes;
  for (TilePart& part : tile.parts) {
    part.body = part.body.first(std::min<u64>(part.body.size(), left));
    left -= part.body.size();
  }
  const auto empty = empty_packets(u64(geometry.precinct_count()) * geometry.layers(), true);
  tile.parts.push_back({.tile = tile.counts.tile, .body = *empty, .owner = empty});
  tile.packet_bytes += empty->size();
  tile.counts.bytes += empty->size();
}

// Each HT subband is left with the bit-planes that the planner allows it. OpenJPEG then checks the exponents
// as the kernels do.
void make_shallow(InspectedTile& tile, const TileIndex& index, const ImageSize& size) {
  tile.parts = {shallow_tile(index, [&](const Resolution& resolution, const Subband& subband) {
    if (!(resolution.style & kernels::style::kHt)) return 0;
    const SubbandCoding coding({index.header().parameters(), size, resolution.component}, resolution,
                               u32(&subband - index.geometry()->subbands(resolution).data()));
    if (coding.planes <= coding.max_planes) return 0;
    if (!resolution.reversible) refuse("irreversible HTJ2K with over 30 bit-planes");
    return coding.planes - coding.max_planes;
  })};
  tile.packet_bytes = tile.parts.front().body.size();
  tile.counts.bytes += tile.packet_bytes;
  tile.ht_may_be_too_deep = true;
}

// Quantiser steps follow the depth, of which OpenJPEG may be told a bit less.
std::vector<u32> halved_components(const TileIndex& index, const ImageSize& size) {
  std::vector<u32> halved;
  for (u32 c = 0; c < size.components.size(); ++c) {
    if (size.components[c].depth > kMaxTidyDepth && !index.header().parameters().coding(c).reversible) {
      halved.push_back(c);
    }
  }
  return halved;
}

// Given a choice of components, OpenJPEG leaves the colour transform out.
std::vector<u32> components_to_decode(const TileIndex& index, std::span<const Area> windows) {
  std::vector<u32> wanted;
  for (u32 c = 0; c < windows.size(); ++c) {
    if (windows[c].empty()) continue;
    if (c < 3 && index.geometry()->has_color_transform()) return {};
    wanted.push_back(c);
  }
  if (wanted.size() == windows.size()) wanted.clear();
  return wanted;
}

// The index stops after the last packet that is wanted, but OpenJPEG goes on.
bool is_whole(const TileIndex& index, const Selection& selection) {
  const TileHeader& header = index.header();
  const bool may_be_cut = !header.data().has_end_marker || header.has_wrong_length();
  const bool doubtful =
      may_be_cut && !header.packed_headers() && (selection.reduce > 0 || selection.layers > 0);
  return index.damage().empty() && !doubtful;
}

// How much of a tile's packet data OpenJPEG can be given: whole packets only.
u64 sound_packet_bytes(const TileIndex& index, const Selection& selection) {
  if (!index.geometry() || contributions_of(index).empty()) return 0;
  const bool packed = index.header().packed_headers().has_value();
  const bool whole = is_whole(index, selection);
  const u8* end = index.end_of_whole_packets();
  if (!whole && (packed || !end)) return 0;
  u64 bytes = 0;
  for (const TilePart& part : index.header().parts()) {
    const u8* begin = part.body.data();
    if (!whole && end >= begin && end <= begin + part.body.size()) return bytes + (end - begin);
    bytes += part.body.size();
  }
  return bytes;
}

}  // namespace

std::vector<TileCounts> count_tiles(const Codestream& codestream, std::span<const u32> tiles,
                                    const PictureTiles& data, const std::vector<Area>& windows) {
  WorkAllowance allowance = allowance_for(codestream, windows);
  std::vector<TileCounts> all(tiles.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i] = count_tile(codestream, tiles[i], data.data(tiles[i]), allowance);
  }
  return all;
}

// A tile is taken to have up to twice its share of the bytes.
std::vector<TileCounts> estimate_tiles(const Codestream& codestream, std::span<const u32> tiles,
                                       const std::vector<Area>& windows) {
  const ImageSize& size = codestream.size();
  const HeaderParameters no_overrides;
  const TileParameters parameters(codestream.parameters(), no_overrides);
  WorkAllowance allowance = allowance_for(codestream, windows);
  std::vector<TileCounts> all;
  for (const u32 tile : tiles) {
    const double share = double(size.tile_area(tile).count()) / double(size.area.count());
    all.push_back({.tile = tile, .bytes = u64(std::min(2 * share, 1.0) * double(codestream.range().length))});
    count_geometry({size, tile, parameters, allowance, std::pmr::get_default_resource()}, parameters,
                   all.back());
  }
  return all;
}

// The index and the job lists are vectors, which may hold twice what they use.
u64 inspection_bytes(const TileCounts& counts) {
  constexpr u64 kOfResolution =
      sizeof(Resolution) + 3 * (sizeof(Subband) + sizeof(SubbandWindow)) + sizeof(FinishStep);
  constexpr u64 kOfPrecinct = sizeof(PrecinctStore::PrecinctBand) + 5 * sizeof(u32);
  constexpr u64 kOfBlock = sizeof(CodeBlock) + 3 * sizeof(u32) + sizeof(kernels::BlockArea);
  constexpr u64 kOfContribution = sizeof(Contribution) + sizeof(InputRun);
  return 2 * (counts.resolutions * kOfResolution + counts.precincts * kOfPrecinct +
              std::min(counts.blocks, limits::kBlocksInTile) * kOfBlock +
              std::min(counts.blocks, counts.contributions) * sizeof(kernels::HtJob) +
              counts.contributions * kOfContribution);
}

Inspection inspect_tiles(const Codestream& codestream, const std::vector<TileCounts>& tiles,
                         PictureTiles& data, const TileRequest& request, const ForEach& for_each) {
  const auto& [windows, selection, cancelled] = request;
  WorkAllowance allowance = allowance_for(codestream, windows);
  TileIndex scratch;
  bool guessed_wrong = false;
  JobLists planned;
  Inspection inspection;
  inspection.tiles.reserve(tiles.size());
  for (const TileCounts& counts : tiles) {
    throw_if_cancelled(cancelled);
    const auto read = data.index(counts.tile, request, {scratch, nullptr, allowance, {}, false});
    guessed_wrong |= !read;
    if (guessed_wrong) continue;  // to find all such tiles at once
    const TileIndex& index = *read;
    planned.clear();
    const auto layout =
        std::make_shared<TileLayout>(codestream.size(), counts.tile, index.geometry(), windows,
                                     selection.reduce, std::pmr::get_default_resource());
    TilePlanner(codestream.size(), 0, planned).plan(counts.tile, index, layout);
    const BlockLists& jobs = planned.shares().front();
    inspection.note_damage(jobs.damage);
    InspectedTile& tile = inspection.tiles.emplace_back(
        InspectedTile{counts, index.header().parts(), sound_packet_bytes(index, selection)});
    if (tile.packet_bytes == 0) continue;
    tile.counts.bytes = std::max(counts.bytes, tile.packet_bytes);  // a guess may have had fewer
    require_part1(index, codestream.size());
    require_decodable_blocks(index, jobs);
    require_decodable_progressions(index, codestream.size(), selection.reduce);
    require_declared_eph(index);
    if (has_marker_in_ht_block(index)) {
      inspection.note_damage(corrupt_block_in(counts.tile));
      tile.packet_bytes = 0;
      continue;
    }
    if (inspection.damage.empty() && !has_right_segmentation_symbols(jobs, for_each, cancelled)) {
      inspection.note_damage(corrupt_block_in(counts.tile));
    }
    // OpenJPEG also walks the packets that would follow the end of the data.
    allowance.charge(kUnitsOfBlock * counts.blocks +
                     u64(index.geometry()->precinct_count()) * index.header().parameters().coding().layers);
    // Of a whole tile the index has seen every contribution.
    if (selection.reduce == 0 && selection.layers == 0) {
      tile.counts.contributions = contributions_of(index).size();
    }
    if (index.geometry()->has_eph() && !is_whole(index, selection)) {
      append_empty_packets(tile, *index.geometry());
    }
    if (jobs.ht_may_be_too_deep) make_shallow(tile, index, codestream.size());
    tile.halved = halved_components(index, codestream.size());
    tile.components = components_to_decode(index, windows);
  }
  if (guessed_wrong) PictureTiles::fail_for_wrong_guess();
  return inspection;
}

}  // namespace jp2cuda
