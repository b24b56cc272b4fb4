// The jobs for a run of one picture's tiles. Threads fill one each, so offsets count from the run's own
// start.
#pragma once

#include <array>

#include "core/jobs/block_lists.h"

namespace jp2cuda {

class JobLists {
 public:
  struct Tile {
    std::shared_ptr<const TileLayout> layout;
    i64 shift_x;  // on the reference grid, from the layout's own tile
    i64 shift_y;
    ByTier<u64> first_coefficients;
    std::size_t first_subband;  // in `subbands`
  };

  // What the picture adds to a SubbandWindow.
  struct Subband {
    float half_step = 0;
    bool has_data = false;  // if not, the wavelet reads it from a row of zeros
  };

  // Of the jobs of one wavelet launch.
  struct WaveletTotal {
    u64 jobs;
    u64 strip_rows;
  };

  explicit JobLists(TableMemory* memory = std::pmr::get_default_resource())
      : tiles(memory), subbands(memory) {
    shares_.emplace_back(memory);
  }

  // Keeps the lists' memory for the next picture.
  void clear() {
    for (BlockLists& share : shares()) share.clear();
    share_count_ = 1;
    tiles.clear();
    subbands.clear();
    wavelet = {};
    coefficients = {};
  }

  // Its code-blocks are in one list, unless threads have shared those of a tile.
  std::span<BlockLists> shares() { return std::span(shares_).first(share_count_); }
  std::span<const BlockLists> shares() const { return std::span(shares_).first(share_count_); }

  u64 block_count() const {
    u64 count = 0;
    for (const BlockLists& share : shares()) count += share.classic.size() + share.ht.size();
    return count;
  }

  // Returns the last list, and those that it adds.
  std::span<BlockLists> widen(u32 lists) {
    const u32 count = share_count_ + lists - 1;
    while (shares_.size() < count) shares_.emplace_back(tiles.get_allocator().resource());
    share_count_ = count;
    return shares().last(lists);
  }

  Table<Tile> tiles;
  Table<Subband> subbands;  // for each SubbandWindow of each tile
  std::array<WaveletTotal, wavelet_launch::kCount> wavelet{};
  ByTier<u64> coefficients{};

 private:
  std::vector<BlockLists> shares_;
  u32 share_count_ = 1;
};

}  // namespace jp2cuda
