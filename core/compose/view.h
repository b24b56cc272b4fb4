// Which samples of a picture or a mosaic an array is made of, and at which resolution level.
#pragma once

#include "core/base/area.h"
#include "core/image/mosaic.h"
#include "kernels/resample_jobs.h"

namespace jp2cuda {

// In full-size pixels. It may begin between two, and need not lie within the picture.
struct ExactRect {
  double x;
  double y;
  double width;
  double height;
};

struct Framing {
  Selection selection;
  std::optional<Size> resize;
  std::optional<ExactRect> box;  // of a mosaic, in place of the selection's region
};

// Samples are counted from the top left corner of the raster: the picture or the level, with `reduce` levels
// dropped.
struct View {
  // As kernels::ResampleAxis, but in floating point.
  struct Axis {
    double origin;
    double step;
    i64 begin;
    i64 end;
    u32 raster;  // its length
    u32 tile;

    // For the result's samples from `first` up to `last`, and counted from the first of the raster's that
    // they need, which is `start`.
    kernels::ResampleAxis part(u32 first, u32 last, u32& start) const;
  };

  // These throw if the framing does not suit the source. A picture is a raster of one tile.
  static View of(const Image::Source& picture, const Framing& framing);
  static View of(const Mosaic& mosaic, const Framing& framing);

  // Of the samples that the filter takes.
  Size source_size() const { return {u32(x.end - x.begin), u32(y.end - y.begin)}; }

  u32 level = 0;
  u32 reduce = 0;
  Size size;  // of the result
  Axis x{};
  Axis y{};
};

// The selection that gives exactly some samples of a picture, counted from its corner with levels dropped.
Selection selection_for(const Image::Source& picture, const Area& samples, u32 reduce, u32 layers);

}  // namespace jp2cuda
