// The jobs for a run of tiles. Threads fill one each, so all offsets count from the run's own start.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "core/codestream/parameters.h"
#include "kernels/block_jobs.h"
#include "kernels/wavelet_jobs.h"

namespace jp2cuda {

// Some of a code-block's bytes on their way to the staging buffer.
struct StagedCopy {
  const u8* from;
  u64 to;  // bytes
  u32 length;
  u32 link;        // if not 0, goes in the word before `to`
  bool terminate;  // 0xFF 0xFF goes after it
};

struct JobLists {
  struct TileStart {
    u64 coefficient;
    u32 tile;
  };

  // Level jobs go in one list for each launch: by how far below the last level they are, and by wavelet.
  static constexpr u32 kLevelLists = 2 * kMostLevels;
  static constexpr u32 level_list(u32 depth, bool reversible) {
    return 2 * (kMostLevels - depth) + reversible;
  }
  static constexpr u32 kFinishLists = 4;
  static constexpr u32 finish_list(bool color_transform, bool reversible) {
    return 2 * color_transform + reversible;
  }

  std::vector<kernels::BlockArea> clears;
  std::vector<kernels::ClassicJob> classic;
  std::vector<kernels::HtJob> ht;
  std::array<std::vector<kernels::LevelJob>, kLevelLists> levels;
  std::array<std::vector<kernels::FinishJob>, kFinishLists> finishes;
  std::vector<StagedCopy> copies;
  std::vector<TileStart> tile_starts;

  u64 coefficient_words = 0;
  u64 data_words = 0;
  u64 ht_scratch_units = 0;
  bool styled = false;
  bool ht_refinement = false;
  std::string damage;  // the first that was found

  // Keeps the lists' memory for the next frame.
  void clear() {
    clears.clear();
    classic.clear();
    ht.clear();
    for (auto& list : levels) list.clear();
    for (auto& list : finishes) list.clear();
    copies.clear();
    tile_starts.clear();
    coefficient_words = data_words = ht_scratch_units = 0;
    styled = ht_refinement = false;
    damage.clear();
  }
};

}  // namespace jp2cuda
