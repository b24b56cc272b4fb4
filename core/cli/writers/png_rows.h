// Filters and compresses a run of a PNG file's pixels, apart from all the others.
#pragma once

#include "core/cli/writers/file_pixels.h"

namespace jp2cuda::cli {

struct DeflatedBand {
  std::vector<u8> blocks;  // whole bytes, so the next band's can follow; the picture's last block is final
  u32 adler = 0;           // Adler-32 of what was compressed...
  std::size_t length = 0;  // ...which had so many bytes
};

DeflatedBand deflate_band(const FilePixels& picture, u64 first, std::size_t pixels);

}  // namespace jp2cuda::cli
