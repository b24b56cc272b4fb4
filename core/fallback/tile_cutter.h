// The memory that OpenJPEG takes for a tile, and the areas to cut a tile into when that is too much.
#pragma once

#include "core/fallback/inspect_tiles.h"
#include "core/image/source.h"

namespace jp2cuda {

// All areas are on the full-size reference grid.
class TileCutter {
 public:
  // One call of OpenJPEG.
  struct Cut {
    Area kept;     // the part of the result to use
    Area decoded;  // around it
    u32 threads;
    u64 bytes;
  };

  // `wanted` is some of the picture, with `reduce` levels dropped.
  TileCutter(const Image::Source& source, const TileCounts& counts, const Area& wanted, u32 reduce);

  // The fastest way, in one call.
  Cut uncut(u32 threads) const;

  // The least memory in which it can be decoded.
  u64 min_bytes() const;

  // Calls that cover what is wanted, each within `room`, which is at least min_bytes().
  std::vector<Cut> cuts(u64 room, u32 threads) const;

 private:
  void add_cuts(const Area& area, u64 room, u32 threads, std::vector<Cut>& cuts) const;
  Cut whole_cut(const Area& area, u32 threads) const;
  Cut part_cut(const Area& area, u32 threads) const;  // or the whole tile, if OpenJPEG can decode no less
  Cut cheaper_cut(const Area& area, u32 threads) const;
  Area grown(const Area& area) const;
  u64 structure_bytes() const;
  u64 thread_bytes(u32 threads) const;
  u64 whole_tile_bytes() const;
  u64 area_bytes(const Area& area) const;

  const ImageSize& size_;
  const TileCounts& counts_;
  u32 reduce_;
  Area tile_;
  i64 margin_ = 1;  // the longest step between two samples
  bool has_empty_component_ = false;
  Area wanted_;
};

}  // namespace jp2cuda
