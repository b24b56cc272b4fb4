// Decodes a tile's components with OpenJPEG.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/fallback/tidy_codestream.h"

namespace jp2cuda {

// Its name and version.
std::string openjpeg_description();

struct OpenJpegSamples {
  struct Plane {
    Area area;          // in the component's coordinates, with the dropped levels gone
    const i32* values;  // level-shifted; rows follow each other with no gap
  };

  std::vector<Plane> planes;  // one for each component
  std::shared_ptr<const void> owner;
};

// `area` is on the full-size reference grid. It must be the whole tile if the tile has HT code-blocks, which
// OpenJPEG would leave blank, or if a component has no sample in it. If `components` are named, the others
// may have no values.
//
// A packet that is cut short is an error. Told to tolerate one, OpenJPEG 2.5.0 reads and writes past its
// buffers.
OpenJpegSamples decode_with_openjpeg(const TidyCodestream& codestream, const Selection& selection,
                                     const Area& area, std::span<const u32> components, u32 threads);

}  // namespace jp2cuda
