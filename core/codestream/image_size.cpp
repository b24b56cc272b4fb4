#include "core/codestream/image_size.h"

#include "core/base/limits.h"
#include "core/io/byte_reader.h"

namespace jp2cuda {
namespace {

// The columns and rows of the tiles that might hold some of a component's window.
Area tiles_near(const ImageSize& size, const Channel& component, const Area& window, u32 reduce) {
  const auto tile_at = [&](u64 sample, u32 step, u32 origin, u32 tile_side) {
    return (i64(std::min<u64>(sample << reduce, u64(1) << 32) * step) - origin) / tile_side;
  };
  const auto column = [&](u32 x) { return tile_at(x, component.step_x, size.tile_x0, size.tile_size.width); };
  const auto row = [&](u32 y) { return tile_at(y, component.step_y, size.tile_y0, size.tile_size.height); };
  return Area::within({0, 0, size.tiles.width, size.tiles.height}, column(window.x0), row(window.y0),
                      column(window.x1 - 1) + 1, row(window.y1 - 1) + 1);
}

void lay_out_tiles(const ByteReader& in, ImageSize& size) {
  const Area& area = size.area;
  in.require(size.tile_x0 <= area.x0 && area.x0 - size.tile_x0 < size.tile_size.width &&
                 size.tile_y0 <= area.y0 && area.y0 - size.tile_y0 < size.tile_size.height,
             "the first tile does not hold the first pixel");
  check_limit(std::max(area.width(), area.height()), limits::kSide, "pixels along a side");
  size.tiles = {u32(ceil_div<u64>(area.x1 - size.tile_x0, size.tile_size.width)),
                u32(ceil_div<u64>(area.y1 - size.tile_y0, size.tile_size.height))};
  check_limit(u64(size.tiles.width) * size.tiles.height, limits::kTiles, "tiles");
}

Channel depth_of(u8 code) { return {.depth = (code & 0x7FU) + 1, .is_signed = (code & 0x80) != 0}; }

}  // namespace

Channel parse_depth(u8 code) {
  const Channel channel = depth_of(code);
  if (channel.depth > limits::kDepth) {
    fail(Code::unsupported, "a depth of ", channel.depth,
         " bits is more than 32-bit coefficients hold; the most is ", limits::kDepth);
  }
  return channel;
}

ImageSize ImageSize::parse(Bytes segment, bool to_decode) {
  ByteReader in(segment, "SIZ");
  ImageSize size;
  Area& area = size.area;
  size.capabilities = in.word16();
  for (u32* field : {&area.x1, &area.y1, &area.x0, &area.y0, &size.tile_size.width, &size.tile_size.height,
                     &size.tile_x0, &size.tile_y0}) {
    *field = in.word32();
  }
  in.require(area.x0 < area.x1 && area.y0 < area.y1, "the picture has no pixels");
  if (to_decode) lay_out_tiles(in, size);

  const u32 count = in.word16();
  in.require(count > 0, "the picture has no components");
  if (to_decode) check_limit(count, limits::kComponents, "components");
  check_limit(u64(count) * size.tile_count(), limits::kTileComponents, "tile-components");
  size.components.reserve(count);
  for (u32 i = 0; i < count; ++i) {
    Channel component = to_decode ? parse_depth(in.byte()) : depth_of(in.byte());
    component.step_x = in.byte();
    component.step_y = in.byte();
    in.require(!to_decode || (component.step_x > 0 && component.step_y > 0), "component ", i,
               " has a subsampling of 0");
    size.components.push_back(component);
  }
  return size;
}

// B.3
Area ImageSize::tile_area(u32 tile) const {
  const i64 x = tile_x0 + i64(tile % tiles.width) * tile_size.width;
  const i64 y = tile_y0 + i64(tile / tiles.width) * tile_size.height;
  return Area::within(area, x, y, x + tile_size.width, y + tile_size.height);
}

std::vector<u32> tiles_touched(const ImageSize& size, std::span<const Area> windows, u32 reduce) {
  Area near{size.tiles.width, size.tiles.height, 0, 0};
  for (u32 c = 0; c < windows.size(); ++c) {
    if (windows[c].empty()) continue;
    const Area own = tiles_near(size, size.components[c], windows[c], reduce);
    near = {std::min(near.x0, own.x0), std::min(near.y0, own.y0), std::max(near.x1, own.x1),
            std::max(near.y1, own.y1)};
  }
  std::vector<u32> tiles;
  for (u32 row = near.y0; row < near.y1; ++row) {
    for (u32 tile = row * size.tiles.width + near.x0; tile < row * size.tiles.width + near.x1; ++tile) {
      const Area area = size.tile_area(tile);
      for (u32 c = 0; c < windows.size(); ++c) {
        if (windows[c].empty() || size.component_area(area, c, reduce).clipped(windows[c]).empty()) continue;
        tiles.push_back(tile);
        break;
      }
    }
  }
  return tiles;
}

bool cuts_tile(const ImageSize& size, u32 tile, std::span<const Area> windows, u32 reduce) {
  const Area on_grid = size.tile_area(tile);
  for (u32 c = 0; c < windows.size(); ++c) {
    const Area area = size.component_area(on_grid, c, reduce);
    if (!windows[c].empty() && area.clipped(windows[c]).count() < area.count()) return true;
  }
  return false;
}

}  // namespace jp2cuda
