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
    u64 first_coefficient;  // in words
    u64 first_ll;
    std::size_t first_subband;  // in `coded_subbands`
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
        coded_subbands(memory) {}

  // Keeps the lists' memory for the next picture.
  void clear() {
    input.clear();
    segments.clear();
    classic.clear();
    ht.clear();
    clears.clear();
    tiles.clear();
    coded_subbands.clear();
    wavelet = {};
    coefficient_words = ll_words = ht_scratch_units = 0;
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

  // For each SubbandWindow of each tile, whether it has data. The wavelet reads the others from a row of
  // zeros.
  Table<u8> coded_subbands;

  std::array<WaveletTotal, wavelet_launch::kCount> wavelet{};
  u64 coefficient_words = 0;
  u64 ll_words = 0;
  u64 ht_scratch_units = 0;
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
