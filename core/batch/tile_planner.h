// Puts a tile's packets and its layout together: a job for each wanted code-block that has data, and zeros
// for the rest.
#pragma once

#include "core/batch/block_planner.h"
#include "core/packets/tile_index.h"

namespace jp2cuda {

// It serves any tiles of one picture.
class TilePlanner {
 public:
  TilePlanner(const ImageSize& size, u32 picture, JobLists& jobs)
      : size_(size), picture_(picture), jobs_(jobs) {}

  // The layout must be of the index's geometry.
  void plan(u32 tile, const TileIndex& index, std::shared_ptr<const TileLayout> layout);

 private:
  void count_wavelet_jobs(const TileLayout& layout);

  const ImageSize& size_;
  u32 picture_;
  JobLists& jobs_;
};

}  // namespace jp2cuda
