// What the wavelet kernels are told to do. A coefficient is a word: an integer if reversible, or a float. But
// a launch's HL, LH and HH bands may all be narrow (see BlockArea).
#pragma once

#include "kernels/lifting.h"
#include "kernels/sample_target.h"
#include "kernels/tuning.h"

namespace jp2cuda::kernels {

// Each thread lifts a strip this many samples wide. A warp has so many of its own, between two that it
// repeats.
constexpr u32 kStripWidth = 4;
constexpr u32 kStripsOfWarp = tuning::kWarp - 2;

// How far from a sample the coefficients that it depends on can lie.
JP2_SHARED_CODE constexpr u32 filter_reach(bool reversible) { return reversible ? 2 : 4; }

// Coefficients in the batch's array. A subband of zeros is a single row, with a pitch of 0.
struct Band {
  u32 offset;
  u32 pitch;
  float half_step = 0;  // of a narrow band on the irreversible path
};

// One direction of one level. Coordinates are the resolution's, less a multiple of kStripWidth.
// The subbands hold [in_begin, in_end), which reaches past [out_begin, out_end) by the filter's reach or
// up to the tile's edge. Extending symmetrically at its ends is therefore either right or without effect.
struct Axis {
  i32 in_begin;
  i32 in_end;
  i32 out_begin;
  i32 out_end;
};

// A job's strips in raster order. Each row of them has one more at either end, which gives no samples.
struct StripGrid {
  u32 first_strip;  // among the launch's
  Axis x;
  Axis y;

  JP2_SHARED_CODE i32 left() const { return x.out_begin & ~i32(kStripWidth - 1); }
  JP2_SHARED_CODE i32 top() const { return y.out_begin & ~1; }
  JP2_SHARED_CODE u32 across() const { return ceil_div<u32>(x.out_end - left(), kStripWidth) + 2; }
  JP2_SHARED_CODE u32 down(u32 strip_height) const { return ceil_div<u32>(y.out_end - top(), strip_height); }
};

// One level of one tile-component, other than its last: four subbands make the next level's LL.
struct LevelJob {
  StripGrid grid;
  Band bands[4];  // LL, HL, LH, HH
  Band target;    // the place of (x.out_begin, y.out_begin); a strip's start is aligned to 16 bytes
};

// The last level of one tile-component, or of three that a colour transform joins, fused with that
// transform, the level shift and the store.
struct FinishJob {
  StripGrid grid;
  Band bands[3][4];
  u32 target_x;  // where (x.out_begin, y.out_begin) lies in the component's target
  u32 target_y;
  u32 first_target;  // in the launch's table; its other components' follow
  bool has_level;    // false: the LL band already holds the samples
};

struct LevelLaunch {
  const LevelJob* jobs;
  u32 count;
  u32 strips;
  u32 strip_height;  // even
  bool reversible;
  u32* coefficients;
  const AnyLevel* levels = nullptr;  // one for each job, unless they are all Part 1's
  bool is_narrow = false;
};

struct FinishLaunch {
  const FinishJob* jobs;
  u32 count;
  u32 strips;
  u32 strip_height;
  bool reversible;
  bool color_transform;
  const u32* coefficients;
  const ComponentTarget* targets;
  bool has_floats = false;  // some of those
  const AnyLevel* levels = nullptr;
  bool is_narrow = false;
};

}  // namespace jp2cuda::kernels
