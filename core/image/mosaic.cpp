#include "core/image/mosaic.h"

#include <cstring>

#include "core/base/limits.h"
#include "core/image/source.h"
#include "core/io/file_reader.h"

namespace jp2cuda {
namespace {

// Up to the first thing that is no item. A frame is nearly always one, and is then not copied.
SharedBytes values_of_items(const SharedBytes& items) {
  constexpr u8 kItemTag[] = {0xFE, 0xFF, 0x00, 0xE0};
  constexpr std::size_t kHeaderBytes = 8;
  std::vector<Bytes> values;
  for (Bytes rest = items.bytes;
       rest.size() >= kHeaderBytes && std::ranges::equal(rest.first(4), kItemTag);) {
    u32 length = 0;
    std::memcpy(&length, &rest[sizeof(kItemTag)], sizeof(length));
    rest = rest.subspan(kHeaderBytes);
    values.push_back(rest.first(std::min<std::size_t>(length, rest.size())));
    rest = rest.subspan(values.back().size());
  }
  if (values.empty()) fail(Code::invalid, "no item of the Pixel Data begins where the offset table says");
  if (values.size() == 1) return {values.front(), items.owner};
  const auto joined = std::make_shared<std::vector<u8>>();
  for (const Bytes value : values) joined->insert(joined->end(), value.begin(), value.end());
  return {*joined, joined};
}

}  // namespace

void Mosaic::check() const {
  if (levels.empty() || planes == 0 || tile_channels == 0) {
    fail(Code::bad_request, "a mosaic needs a level, a plane and a channel");
  }
  check_limit(u64(planes) * tile_channels, limits::kComponents, "channels");
  if (depth == 0 || depth > 8 * jp2cuda::bytes_of(type)) {
    fail(Code::bad_request, "its type cannot have ", depth, " bits");
  }
  double before = 1;
  for (const Level& level : levels) {
    for (const u32 side : {level.size.width, level.size.height, level.tile.width, level.tile.height}) {
      if (side == 0) fail(Code::bad_request, "a level or its tiles have a side of 0");
      check_limit(side, limits::kSide, "pixels on one side");
    }
    if (!(level.downsample >= before && level.downsample <= limits::kSide) ||
        levels.front().downsample != 1) {
      fail(Code::bad_request, "the levels' downsamples must start at 1 and grow, and one is ",
           level.downsample);
    }
    before = level.downsample;
    const u64 in_plane = u64(level.grid().width) * level.grid().height;
    if (level.tiles.size() / planes < in_plane) {
      fail(Code::bad_request, "a level lists ", level.tiles.size(), " tiles, and needs ", in_plane,
           " in each of ", planes, " planes");
    }
    if (std::ranges::any_of(level.tiles, [&](const Tile& tile) { return tile.source >= sources.size(); })) {
      fail(Code::bad_request, "a tile lies in none of the ", sources.size(), " sources");
    }
  }
}

std::optional<ByteRange> Mosaic::bytes_of(const Tile& tile) const {
  const u64 size = sources[tile.source].bytes.size();
  if (tile.range.offset >= size) return std::nullopt;
  return ByteRange{tile.range.offset, std::min(tile.range.length, size - tile.range.offset)};
}

// Opening cannot be cancelled, so it must not wait for a reader that may hang.
bool Mosaic::is_read_by_ranges(const Tile& tile) const {
  return sources[tile.source].local_file && !in_dicom_items && tile.range.length > kMaxReadWhole;
}

Image Mosaic::open(const Tile& tile, const ByteSource& bytes) const {
  const std::optional<ByteRange> range = bytes_of(tile);
  if (!range) fail(Code::truncated, "it is missing, since the file ends at byte ", bytes.size());
  if (is_read_by_ranges(tile)) {
    return Image::Source::open_ranges(range_of(sources[tile.source].local_file, *range), std::nullopt);
  }
  const SharedBytes whole = in_dicom_items ? values_of_items(bytes.read(*range)) : bytes.read(*range);
  return Image::Source::open(ByteSource(whole.bytes), std::nullopt, whole.owner);
}

}  // namespace jp2cuda
