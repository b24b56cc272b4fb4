// Cuts a frame that is too large for its memory into slices of rows, each decoded like a region.
#pragma once

#include "core/codestream/source.h"

namespace jp2cuda {

// The working memory that decoding an area is expected to take, from the main header alone.
u64 estimate_working_bytes(const Image::Source& source, const Area& area, u32 reduce);

class Slicer {
 public:
  // `whole` is on the reference grid with `reduce` levels dropped.
  Slicer(const Image::Source& source, const Area& whole, u32 reduce, u64 memory);

  const Area& slice() const { return slice_; }

  // False after the last slice.
  bool advance();

  // Makes this and later slices half as tall. False if they cannot be.
  bool shrink();

 private:
  void cut(u32 top);

  const ImageSize& size_;
  Area whole_;
  u32 reduce_;
  u32 rows_;
  Area slice_;
};

}  // namespace jp2cuda
