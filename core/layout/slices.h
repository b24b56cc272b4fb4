// Where a picture that does not fit in memory is cut into slices of rows.
#pragma once

#include "core/codestream/image_size.h"

namespace jp2cuda {

// Slices start an even number of rows down, since two rows of a video format may share their chroma.
constexpr u32 kMinSliceRows = 2;

// Of working memory. It keeps a slice's offsets and thread numbers within 32 bits.
constexpr u64 kMaxSliceBytes = u64(1) << 33;

// The row of tiles that holds a row of the picture, with `reduce` levels dropped.
inline u64 tile_row_at(const ImageSize& size, u32 reduce, u32 y) {
  return ((u64(y) << reduce) - size.tile_y0) / size.tile_size.height;
}

// At most `rows` rows of `whole`, from `top`, on the reference grid with `reduce` levels dropped.
// A slice ends with a row of tiles if it can, so that nothing is decoded twice.
inline Area slice_from(const ImageSize& size, u32 reduce, const Area& whole, u32 top, u32 rows) {
  Area slice = Area::within(whole, whole.x0, top, whole.x1, i64(top) + rows);
  if (slice.y1 == whole.y1) return slice;
  const u64 tile_row = tile_row_at(size, reduce, slice.y1);
  const u32 tile_top = ceil_shift(size.tile_y0 + tile_row * size.tile_size.height, reduce);
  if (tile_top > top && (tile_top - top) % kMinSliceRows == 0) slice.y1 = tile_top;
  return slice;
}

}  // namespace jp2cuda
