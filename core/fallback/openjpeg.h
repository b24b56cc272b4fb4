// Decodes a codestream's components with OpenJPEG.
#pragma once

#include <functional>
#include <string>

#include "core/codestream/area.h"

namespace jp2cuda {

// Its name and version.
std::string openjpeg_description();

struct OpenJpegSamples {
  u32 component;
  Area area;          // in the component's coordinates, with the dropped levels gone
  const i32* values;  // level-shifted; rows follow each other with no gap
};

// `area` is on the full-size reference grid. Calls `take` for each component that has samples there.
//
// A packet that is cut short is an error. Told to tolerate one, OpenJPEG 2.5.0 reads and writes past its
// buffers.
void decode_with_openjpeg(Bytes codestream, const Selection& selection, const Area& area, u32 threads,
                          const std::function<void(const OpenJpegSamples&)>& take);

}  // namespace jp2cuda
