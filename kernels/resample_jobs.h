// What the resampling step is told to do. It makes an array out of tiles that have been decoded: it resizes,
// flips, joins and normalises them.
#pragma once

#include "kernels/sample_target.h"
#include "kernels/tuning.h"

namespace jp2cuda::kernels {

// As SampleType, with one more that only this step writes.
enum class Number : u8 { uint8, int8, uint16, int16, uint32, int32, float16, float32, bfloat16 };

// One direction. Source sample k covers [k, k + 1), and those that lie in tiles are counted from 0.
struct ResampleAxis {
  // Places are in fixed point, since most cards are slow with doubles.
  static constexpr u32 kFractionBits = 30;
  static constexpr i64 kSample = i64(1) << kFractionBits;

  i64 origin;  // where the result begins
  i64 step;    // from one of its samples to the next
  i32 begin;   // the filter takes only the samples from here
  i32 end;     // up to here
  u32 count;   // in tiles; the others are the background
  u32 tile;    // samples in each
  u32 phase;   // of sample 0 in its tile
};

// Sample (x, y) of a tile's first channel is at offset + y * pitch + x * ResampleJob::pixel_bytes.
struct SourceTile {
  i64 offset;
  u64 pitch;  // 0: the tile is missing
};

// Up to three channels of some rows of an array.
struct alignas(16) ResampleJob {
  static constexpr u32 kChannels = 3;
  static constexpr u32 kStripHeight = 16;

  ResampleAxis x;
  ResampleAxis y;
  u32 width;
  u32 height;
  u32 first_tile;  // in the launch's table, where its own are in raster order
  u32 tiles_across;
  u32 pixel_bytes;
  u32 channels;
  u32 sources[kChannels];  // of each, the channel in a tile's pixel
  SampleTarget targets[kChannels];
  FloatScale scales[kChannels];
  double background;
  u32 flag;  // its word among those of the launch
  Number from;
  Number to;
  bool flips;
  u32 first_block;  // of the launch's thread blocks

  // A thread takes a strip, which is one pixel wide.
  u32 blocks() const {
    return u32(ceil_div(u64(width) * ceil_div(height, kStripHeight), tuning::kPlainThreads));
  }
};

struct ResampleLaunch {
  const ResampleJob* jobs;
  u32 count;
  u32 blocks;
  const SourceTile* tiles;
  const u8* store;  // which their offsets count from
  u32* overflows;   // in host memory: set if a value is too large for float16
};

}  // namespace jp2cuda::kernels
