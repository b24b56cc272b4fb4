// One tile's share of a slice: from the samples that are wanted, down through the wavelet, to the code-blocks
// behind them and their places in memory. It is immutable, and does not depend on the tile's packets.
#pragma once

#include <array>
#include <memory>

#include "core/layout/arena.h"
#include "core/layout/tile_geometry.h"
#include "kernels/wavelet_jobs.h"

namespace jp2cuda {

// A batch's coefficients lie in tiers. The HL, LH and HH bands of each of the last levels have one, which
// takes half the memory if they can all be narrow. The last tier has the rest, with all of Part 2's levels.
constexpr u32 kNarrowLevels = 2;
constexpr u32 kWideTier = kNarrowLevels;

template <class T>
using ByTier = std::array<T, kWideTier + 1>;

// The code-blocks of a subband that the slice needs. Blocks are decoded whole, so their memory covers them
// all.
struct SubbandWindow {
  u32 resolution;  // among the tile's
  u32 subband;     // likewise
  Area blocks;
  Area coefficients;     // that those blocks cover
  kernels::Band memory;  // of their corner, in the tile's share of the tier
  u32 tier;
};

// Where a wavelet job reads one of its bands: the index of a SubbandWindow, or one of these.
using BandSource = u32;
constexpr BandSource kFromZeros = ~0U;       // the band has no coefficients there
constexpr BandSource kFromLevelBelow = ~1U;  // an LL band that an earlier launch makes, in the wide tier

// Wavelet jobs that share a number can share a launch, and launches run in the order of their numbers.
namespace wavelet_launch {
constexpr u32 kFilters = 4;
constexpr u32 kFirstFinish = kFilters * kMaxLevels;
constexpr u32 kCount = kFirstFinish + 2 * kFilters;

constexpr u32 filter_of(bool reversible, bool is_any_level) { return reversible + 2 * is_any_level; }

// `depth` is the number of levels that follow.
constexpr u32 of_level(u32 depth, u32 filter) { return kFilters * (kMaxLevels - depth) + filter; }
constexpr u32 of_finish(bool color_transform, u32 filter) {
  return kFirstFinish + kFilters * color_transform + filter;
}

constexpr u32 depth_of(u32 launch) { return kMaxLevels - std::min(launch / kFilters, kMaxLevels); }
constexpr bool is_reversible(u32 launch) { return launch % 2 == 1; }
constexpr bool has_any_levels(u32 launch) { return launch % kFilters >= 2; }
constexpr bool has_color_transform(u32 launch) { return launch >= kFirstFinish + kFilters; }
constexpr u64 job_bytes(u32 launch) {
  return launch < kFirstFinish ? sizeof(kernels::LevelJob) : sizeof(kernels::FinishJob);
}
}  // namespace wavelet_launch

// In these, offsets count from the start of the tile's share of a tier, and targets from the picture's first.
struct LevelStep {
  kernels::LevelJob job;
  BandSource sources[4];
  u32 launch;
  u32 any_level = 0;
};

struct FinishStep {
  kernels::FinishJob job;
  BandSource sources[3][4];
  u32 launch;
  u8 spacing_x_log2;  // of its samples on the reference grid, wherever it can serve another tile
  u8 spacing_y_log2;
  u32 any_level = 0;
};

struct TileLayout {
  // `windows` has the wanted samples of each component. Without a geometry the tile is missing, and all
  // zeros.
  TileLayout(const ImageSize& size, u32 own_tile, std::shared_ptr<const TileGeometry> tile_geometry,
             std::span<const Area> windows, u32 reduce, TableMemory* memory);

  // Whether it can stand for another tile of the slice, if that one's coding matches too. Most tiles of a
  // picture are alike, and so a few layouts, which stay in the cache, serve them all.
  bool serves(const ImageSize& size, u32 other_tile, std::span<const Area> windows, u32 reduce) const;

  std::size_t bytes() const;

  // In coefficients: a sector of the card's memory, even if they are narrow.
  static constexpr u64 kBandAlignment = 16;

  u32 tile;  // that it was made for
  std::shared_ptr<const TileGeometry> geometry;
  Table<SubbandWindow> subbands;
  Table<LevelStep> levels;
  Table<FinishStep> finishes;
  Table<kernels::AnyLevel> any_levels;  // of the steps whose launches have them
  ByTier<Arena> tiers{Arena(kBandAlignment), Arena(kBandAlignment),
                      Arena(kBandAlignment)};  // in coefficients
  u64 block_count = 0;                         // of its subbands
  u32 widest_band = 1;                         // any band may have to be read from a row of zeros
};

}  // namespace jp2cuda
