// The jobs for a run of one picture's tiles. Threads fill one each, so offsets count from the run's own
// start.
#pragma once

#include <array>
#include <string>

#include "core/batch/block_input.h"
#include "core/layout/tile_layout.h"

namespace jp2cuda {

struct JobLists {
  struct Tile {
    std::shared_ptr<const TileLayout> layout;
    ByTier<u64> first_coefficients;
    std::size_t first_subband;  // in `subbands`
  };

  // What the picture adds to a SubbandWindow. Its jobs end where the next one's begin.
  struct Subband {
    u32 classic_end;
    u32 ht_end;
    u32 clears_end;
    float half_step;
    bool has_data;  // if not, the wavelet reads it from a row of zeros
  };

  // Of the jobs of one wavelet launch.
  struct WaveletTotal {
    u64 jobs;
    u64 strip_rows;
  };

  explicit JobLists(TableMemory* memory = std::pmr::get_default_resource())
      : input(memory),
        segments(memory),
        classic(memory),
        ht(memory),
        clears(memory),
        tiles(memory),
        subbands(memory) {}

  // Keeps the lists' memory for the next picture.
  void clear() {
    input.clear();
    segments.clear();
    classic.clear();
    ht.clear();
    clears.clear();
    tiles.clear();
    subbands.clear();
    wavelet = {};
    coefficients = {};
    ht_scratch_units = 0;
    narrow_levels = kNarrowLevels;
    styled = ht_refinement = ht_may_be_too_deep = false;
    damage.clear();
  }

  void note_damage(std::string_view found) {
    if (damage.empty()) damage = found;
  }

  BlockInput input;
  Table<kernels::CodewordSegment> segments;
  Table<kernels::ClassicJob> classic;
  Table<kernels::HtJob> ht;
  Table<kernels::BlockArea> clears;
  Table<Tile> tiles;

  Table<Subband> subbands;  // for each SubbandWindow of each tile

  std::array<WaveletTotal, wavelet_launch::kCount> wavelet{};
  ByTier<u64> coefficients{};
  u64 ht_scratch_units = 0;
  u32 narrow_levels = kNarrowLevels;  // so many of the last levels have only bands that may be narrow
  bool styled = false;
  bool ht_refinement = false;
  bool ht_may_be_too_deep = false;  // some block is allowed fewer bit-planes than its subband has
  std::string damage;               // the first that was found
};

// What it means if a block fails its checks as it is decoded.
inline std::string corrupt_block_in(u32 tile) { return concat("tile ", tile, ": a code-block is corrupt"); }

// The same, with JobLists::ht_may_be_too_deep.
inline Status too_deep_or_corrupt(u32 tile) {
  return {Code::unsupported,
          concat("tile ", tile,
                 ": an HT code-block has more bit-planes than 32-bit coefficients hold, or is corrupt")};
}

}  // namespace jp2cuda
