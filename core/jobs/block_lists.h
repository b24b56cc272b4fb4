// The jobs for the code-blocks that one thread has planned. Offsets count from the start of its own input and
// scratch memory, and of its run's share of each tier.
#pragma once

#include <string>

#include "core/jobs/block_input.h"
#include "core/layout/tile_layout.h"

namespace jp2cuda {

// Each has cache lines of its own.
struct alignas(128) BlockLists {
  // Jobs whose coefficients lie in one tier. They begin where the last stretch's end.
  struct Stretch {
    u32 classic_end;
    u32 ht_end;
    u32 clears_end;
    u32 tier;
  };

  explicit BlockLists(TableMemory* memory = std::pmr::get_default_resource())
      : input(memory), segments(memory), classic(memory), ht(memory), clears(memory), stretches(memory) {}

  // Keeps the lists' memory for the next picture.
  void clear() {
    input.clear();
    segments.clear();
    classic.clear();
    ht.clear();
    clears.clear();
    stretches.clear();
    ht_scratch_units = 0;
    narrow_levels = kNarrowLevels;
    styled = ht_refinement = ht_may_be_too_deep = false;
    damage.clear();
  }

  // For the jobs that have been added since the last call.
  void assign_tier(u32 tier) {
    if (stretches.empty() || stretches.back().tier != tier) stretches.emplace_back();
    stretches.back() = {u32(classic.size()), u32(ht.size()), u32(clears.size()), tier};
  }

  void note_damage(std::string_view found) {
    if (damage.empty()) damage = found;
  }

  BlockInput input;
  Table<kernels::CodewordSegment> segments;
  Table<kernels::ClassicJob> classic;
  Table<kernels::HtJob> ht;
  Table<kernels::BlockArea> clears;
  Table<Stretch> stretches;

  u64 ht_scratch_units = 0;
  u32 narrow_levels = kNarrowLevels;  // so many of the last levels have only bands that may be narrow
  bool styled = false;
  bool ht_refinement = false;
  bool ht_may_be_too_deep = false;  // some block is allowed fewer bit-planes than its subband has
  std::string damage;               // the first that was found
};

// What it means if a block fails its checks as it is decoded.
inline std::string corrupt_block_in(u32 tile) { return concat("tile ", tile, ": a code-block is corrupt"); }

// The same, with BlockLists::ht_may_be_too_deep.
inline Status too_deep_or_corrupt(u32 tile) {
  return {Code::unsupported,
          concat("tile ", tile,
                 ": an HT code-block has more bit-planes than 32-bit coefficients hold, or is corrupt")};
}

}  // namespace jp2cuda
