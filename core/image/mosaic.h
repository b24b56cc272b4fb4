// A picture whose tiles are codestreams of their own, as in a TIFF or a DICOM slide, at one size or several.
// Whoever knows that format says where they lie.
#pragma once

#include "core/io/byte_source.h"
#include "jp2cuda/array.h"

namespace jp2cuda {

// Immutable.
struct Mosaic {
  struct Source {
    std::shared_ptr<const void> owner;
    ByteSource bytes;
    std::shared_ptr<const RangeReader> local_file;  // if that is what it is
  };

  struct Tile {
    ByteRange range;  // empty if the file leaves the tile out
    u64 source;
  };

  struct Level {
    Size size;
    Size tile;
    double downsample;
    u32 max_reduce;  // the resolution levels that its tiles have
    ColorContext colors;
    std::vector<Tile> tiles;  // plane by plane, and each plane's in raster order

    Size grid() const { return {ceil_div(size.width, tile.width), ceil_div(size.height, tile.height)}; }
  };

  // Throws unless the members agree with each other.
  void check() const;

  // Those of a tile that the file has, as far as it has them.
  std::optional<ByteRange> bytes_of(const Tile& tile) const;

  // Whether it is better opened by ranges than read whole.
  bool is_read_by_ranges(const Tile& tile) const;

  // `bytes` is its source, or a copy that has prefetched it. Throws if the tile lies past the file's end.
  Image open(const Tile& tile, const ByteSource& bytes) const;

  std::vector<Source> sources;
  std::vector<Level> levels;  // from the largest down
  u32 planes = 1;
  u32 tile_channels = 1;
  SampleType type = SampleType::uint8;
  u32 depth = 8;
  double background = 0;
  bool in_dicom_items = false;  // a tile's range holds items (PS3.5 A.4), whose values are its codestream
  std::vector<u8> icc_profile;  // in place of the tiles' own
};

}  // namespace jp2cuda
