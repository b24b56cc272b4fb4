// What happens to samples that the wavelet cannot write straight into the destination.
#pragma once

#include "kernels/color_steps.h"
#include "kernels/sample_target.h"
#include "kernels/tuning.h"

namespace jp2cuda::kernels {

// A plane of samples, seen from the picture: pixel x shows sample (x + phase_x) / step_x. Its rows have no
// gaps, and start at multiples of 16 bytes.
struct PackSource {
  SampleTarget samples;
  u32 width;
  u32 height;
  i32 phase_x;
  i32 phase_y;
  u8 step_x;
  u8 step_y;
  u8 depth;
};

// Makes one channel out of a component's 32-bit samples.
struct MapJob {
  enum class Output : u8 {
    integers,
    floats,
    fractions,  // 16-bit codes for values of 0 to 1
  };

  PackSource source;
  SampleTarget target;
  u32 width;
  u32 height;
  u32 first_entry;      // of its column among the palette entries
  u32 entries;          // 0: no palette
  bool sign_magnitude;  // undo a non-linear point transform of type 3
  bool half_floats;     // that leaves the bits of half floats
  u8 skip;              // of the source's rows and columns it sees only one in 2^skip
  bool is_unsigned;     // the channel is, so that a value of 32 bits is not negative
  Output output;
  FloatScale scale;
  u32 first_block;  // of the launch's thread blocks

  // A thread takes a sample.
  u32 blocks() const { return u32(ceil_div(u64(width) * height, tuning::kPlainThreads)); }
};

struct MapLaunch {
  const MapJob* jobs;
  u32 count;
  u32 blocks;
  const i32* palette;
};

// Pixels are converted in runs of this many in a row.
constexpr u32 kRunPixels = 4;

enum class Conversion : u8 {
  none,    // the values stand; only their depth and layout change
  affine,  // `first` takes source codes to output codes
  steps,   // `first` takes them to values of 0 to 1, and `last` takes the steps' result to output codes
};

enum class Packing : u8 {
  samples,  // each target takes its own
  floats,   // likewise
  pixels,   // target 0 takes whole pixels of 3, 4 or 8 bytes
  v210,     // target 0 takes Cb, Y, Cr, Y in turn, three to a word
};

struct alignas(16) PackJob {
  static constexpr int kAlpha = 3;
  static constexpr int kBlack = 4;

  PackSource sources[5];    // three colours, alpha and black, all unsigned; an absent one has no origin
  SampleTarget targets[4];  // three colours and alpha, likewise
  u32 width;                // with any padding that the format has
  u32 height;
  u8 depth;  // of the output's colours
  u8 alpha_depth;
  u8 chroma_shift_x;  // of targets 1 and 2
  u8 chroma_shift_y;
  bool gray_as_rgb;      // repeat source 0; otherwise absent colours are neutral chroma
  bool keeps_alpha;      // false: the output is opaque
  bool regular_sources;  // as pack/regular.h defines them
  bool regular_targets;
  Conversion conversion;
  Packing packing;
  u8 pixel_shifts[4];
  FloatScale scales[4];
  Affine first;
  ColorSteps steps;
  ColorTables tables;
  Affine last;
  u32 first_block;  // of the launch's thread blocks

  // A thread takes a cell of two rows, since they may share their chroma. v210 repeats after three runs.
  JP2_SHARED_CODE u32 cell_width() const { return packing == Packing::v210 ? 3 * kRunPixels : kRunPixels; }
  JP2_SHARED_CODE u32 cells_across() const { return ceil_div(width, cell_width()); }
  JP2_SHARED_CODE u32 cells_down() const { return ceil_div(height, 2); }
  u32 blocks() const { return u32(ceil_div(u64(cells_across()) * cells_down(), tuning::kPlainThreads)); }
};

// For the pictures of a batch. A lone PackJob is a launch by itself.
struct PackLaunch {
  const PackJob* jobs;
  u32 count;
  u32 blocks;
};

}  // namespace jp2cuda::kernels
