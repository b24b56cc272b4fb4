#include "core/packets/tile_fetch.h"

#include "core/packets/excerpt.h"

namespace jp2cuda {
namespace {

// Bounds the memory that the tiles' geometries take.
constexpr std::size_t kMaxTilesTogether = 256;

// How far all of a picture's tile-parts together read beyond their headers, in the hope of saving requests.
constexpr u64 kHeadersReadAhead = 96 << 10;

bool wants_all_of(const Codestream& codestream, const Area& on_grid, const TileRequest& request) {
  const Selection& selection = request.selection;
  if (selection.reduce > 0) return false;
  if (selection.layers > 0 && selection.layers < codestream.parameters().coding->layers) return false;
  for (u32 c = 0; c < request.windows.size(); ++c) {
    const Area area = codestream.size().component_area(on_grid, c, 0);
    if (area.clipped(request.windows[c]).count() < area.count()) return false;
  }
  return true;
}

class GroupFetch {
 public:
  GroupFetch(const Codestream& codestream, std::span<const u32> tiles, const TileRequest& request,
             ByteSource source, WorkAllowance& allowance)
      : codestream_(codestream), request_(request), source_(std::move(source)), allowance_(allowance) {
    for (const u32 tile : tiles) {
      tiles_.push_back({tile, codestream.locate_tile(tile, source_),
                        codestream.has_packed_headers() ||
                            wants_all_of(codestream, codestream.size().tile_area(tile), request)});
    }
  }

  void run(u64 read_ahead, std::vector<TileData>& out) {
    read_headers(read_ahead);
    for (Tile& tile : tiles_) choose_packets(tile);
    measure_packets();
    std::vector<ByteRange> ranges;
    for (const Tile& tile : tiles_) list_ranges(tile, ranges);
    source_.prefetch(ranges);
    for (const Tile& tile : tiles_) out.push_back(data_of(tile));
  }

 private:
  struct Tile {
    u32 index;
    std::vector<TilePartPlace> places;  // none if they are unknown, or have proved wrong
    bool wanted_whole;
    std::optional<Excerpt> excerpt{};
  };

  void read_headers(u64 read_ahead) const {
    std::vector<ByteRange> ranges;
    for (const Tile& tile : tiles_) {
      if (!tile.wanted_whole) list_ranges(tile, ranges);
    }
    const u64 each =
        std::max<u64>(read_ahead / std::max<u64>(ranges.size(), 1), ByteWindow::kHeaderReadAhead);
    prefetch_headers(source_, std::move(ranges), marker::kSotBytes, each);
  }

  // With as much of their bodies as is held. None unless each is what its place says.
  std::vector<TilePart> parts_of(const Tile& tile) const {
    std::vector<TilePart> parts;
    for (const TilePartPlace& place : tile.places) {
      const auto part =
          codestream_.tile_part_at(place, tile.index, u32(parts.size()), source_.held(place.range));
      if (!part || part->count > tile.places.size()) return {};
      parts.push_back(*part);
    }
    return parts;
  }

  // The faults of a header are for the tile's index to report, from all of its bytes.
  void choose_packets(Tile& tile) {
    if (tile.wanted_whole) return;
    std::vector<TilePart> parts = parts_of(tile);
    if (parts.empty()) return tile.places.clear();
    try {
      tile.excerpt.emplace(codestream_, std::move(parts), tile.places, request_, allowance_);
    } catch (const Error&) {
      tile.excerpt.reset();
    }
  }

  void measure_packets() {
    for (;;) {
      std::vector<ByteRange> ranges;
      for (Tile& tile : tiles_) {
        if (tile.excerpt && !tile.excerpt->measure(source_, allowance_, ranges)) tile.excerpt.reset();
      }
      if (ranges.empty()) return;
      source_.prefetch(ranges, false);
    }
  }

  static void list_ranges(const Tile& tile, std::vector<ByteRange>& ranges) {
    if (tile.excerpt) return tile.excerpt->list_ranges(ranges);
    for (const TilePartPlace& place : tile.places) ranges.push_back(place.range);
  }

  TileData data_of(const Tile& tile) const {
    std::vector<TilePart> parts = tile.excerpt ? tile.excerpt->parts(source_) : parts_of(tile);
    if (parts.empty()) return codestream_.read_tile(tile.index, source_);
    return {.parts = std::move(parts), .is_guess = true, .is_excerpt = tile.excerpt.has_value()};
  }

  const Codestream& codestream_;
  const TileRequest& request_;
  const ByteSource source_;
  WorkAllowance& allowance_;
  std::vector<Tile> tiles_;
};

}  // namespace

std::vector<TileData> fetch_tiles(const Codestream& codestream, std::span<const u32> tiles,
                                  const TileRequest& request, ByteSource source) {
  const ByteRange range = codestream.range();

  // Where all of it is wanted, finding the tile-parts need take no requests of its own.
  const bool wants_all = tiles.size() == codestream.size().tile_count() &&
                         wants_all_of(codestream, codestream.size().area, request);
  if (wants_all) source.prefetch({&range, 1});

  u64 samples = 0;
  for (const Area& window : request.windows) samples += window.count();
  WorkAllowance allowance(range.length, samples);
  std::vector<TileData> data;
  while (data.size() < tiles.size()) {
    const auto group = tiles.subspan(data.size(), std::min(tiles.size() - data.size(), kMaxTilesTogether));
    GroupFetch(codestream, group, request, source, allowance)
        .run(kHeadersReadAhead * group.size() / tiles.size(), data);
    if (!wants_all) source = source.emptied();
  }
  return data;
}

}  // namespace jp2cuda
