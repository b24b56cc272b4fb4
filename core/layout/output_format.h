// The form that a picture's samples are given: a layout, and any managed colour.
#pragma once

#include "core/base/area.h"
#include "jp2cuda/color.h"
#include "jp2cuda/output.h"

namespace jp2cuda {

struct OutputFormat {
  OutputFormat() = default;
  OutputFormat(Layout of_samples, const ColorTransform& transform = {})
      : layout(std::move(of_samples)), color(transform.stage()) {}

  Layout layout;
  std::shared_ptr<const ColorTransform::Stage> color;  // null unless colour is managed
};

// These throw if the type does not hold the channel's values, and if the scales or the stride do not suit the
// array.
void check_type(const Channel& channel, SampleType type);
void check_arrangement(const ArrayLayout& layout, Memory memory);

// These throw if there is no such format.
std::vector<PlaneSize> plane_sizes_of(const Image::Source& source, const Area& area,
                                      const OutputFormat& format);
u64 bytes_of_planes(const Image::Source& source, const Area& area, const OutputFormat& format);

// Throws if the destination cannot hold this picture in this format. Its own layout is not looked at.
// Returns bytes_of_planes.
u64 check_destination(const Image::Source& source, const Area& whole, const OutputFormat& format,
                      const Destination& destination);

}  // namespace jp2cuda
