// A decoded picture as PNG, PNM and PGX want it: the channels side by side, and big-endian.
#pragma once

#include <vector>

#include "core/media/reader.h"

namespace jp2cuda::cli {

// Rows have no padding, so pixels are counted through the whole picture.
struct FilePixels {
  u64 count() const { return u64(size.width) * size.height; }
  std::size_t pixel_bytes() const { return channels.size() * sample_bytes; }

  // Whether the memory, from the first channel on, is just what the file wants.
  bool is_verbatim() const { return held_bytes == 1 && step == channels.size(); }

  void copy(u64 first, std::size_t pixels, u8* to) const;

  Size size;
  std::vector<const u8*> channels;  // the first sample of each
  u32 step = 1;                     // bytes from one sample of a channel to the next
  u32 held_bytes = 1;               // of a sample in memory: 1, 2 or 4
  u32 sample_bytes = 1;             // of one in the file, which are no more
  u32 shift = 0;                    // so many low bits are dropped
};

}  // namespace jp2cuda::cli
