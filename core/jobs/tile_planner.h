// Puts a tile's packets and its layout together: a job for each wanted code-block that has data, and zeros
// for the rest.
#pragma once

#include "core/jobs/block_planner.h"
#include "core/packets/tile_index.h"

namespace jp2cuda {

// It serves any tiles of one picture.
class TilePlanner {
 public:
  // `in_place` is the start of the picture's bytes, if those go up as they are.
  TilePlanner(const ImageSize& size, u32 picture, JobLists& jobs, const u8* in_place = nullptr)
      : size_(size), picture_(picture), jobs_(jobs), in_place_(in_place) {}

  // The layout must be of the index's geometry.
  void plan(u32 tile, const TileIndex& index, std::shared_ptr<const TileLayout> layout,
            const Team& team = {});

 private:
  void plan_share(u32 tile, const TileIndex& index, u32 share, u32 shares, BlockLists& blocks);
  void count_wavelet_jobs(const TileLayout& layout);

  const ImageSize& size_;
  u32 picture_;
  JobLists& jobs_;
  const u8* in_place_;
};

}  // namespace jp2cuda
