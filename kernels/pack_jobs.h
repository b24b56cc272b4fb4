// What happens to samples that the wavelet cannot write straight into the destination.
#pragma once

#include "kernels/sample_target.h"

namespace jp2cuda::kernels {

// Makes one channel out of a component's 32-bit samples, through a palette column if there is one.
struct MapJob {
  SampleTarget source;
  SampleTarget target;
  u32 width;
  u32 height;
  u32 first_entry;  // of its column among the palette entries
  u32 entries;      // 0: no palette
};

struct MapLaunch {
  const MapJob* jobs;
  u32 count;
  const i32* palette;
  u32 largest_area;
};

// A channel of unsigned samples, seen from the picture: pixel x shows sample (x + phase_x) / step_x.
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

// out[i] = row i of m, times (in[0], in[1], in[2], 1).
struct Affine {
  float m[3][4];
};

enum class Conversion : u8 {
  none,    // the values stand; only their depth and layout change
  affine,  // `first` takes source codes to output codes
  xyz,     // `first` takes them to cinema X'Y'Z' in 0..1; `second` takes sRGB in 0..1 to output codes
  cmyk,    // likewise, by way of CMY in 0..1; the fourth source is black
};

struct PackLaunch {
  PackSource sources[4];    // three colours and alpha; an absent one has no origin
  SampleTarget targets[4];  // likewise
  u32 width;
  u32 height;
  u8 depth;           // of the output's colours
  u8 chroma_shift_x;  // of targets 1 and 2
  u8 chroma_shift_y;
  bool gray_as_rgb;   // repeat source 0; otherwise absent colours are neutral chroma
  bool source_alpha;  // source 3 is alpha
  bool rgb10a2;       // target 0 takes a whole pixel in a word
  Conversion conversion;
  Affine first;
  Affine second;
};

}  // namespace jp2cuda::kernels
