// Decodes a codestream's components with OpenJPEG.
#pragma once

#include <functional>
#include <vector>

#include "core/codestream/codestream.h"

namespace jp2cuda {

// The codestream with only the given tiles, and with every length, count and index made right. OpenJPEG
// trusts those, and so refuses or misreads files whose faults the index has already seen through.
std::vector<u8> tidy_codestream(const Codestream& codestream, const std::vector<u32>& tiles);

struct OpenJpegSamples {
  u32 component;
  Area area;          // in the component's coordinates, with the dropped levels gone
  const i32* values;  // level-shifted; rows follow each other with no gap
};

// `area` is on the full-size reference grid. Calls `take` for each component that has samples there.
void decode_with_openjpeg(Bytes codestream, const Selection& selection, const Area& area, u32 threads,
                          const std::function<void(const OpenJpegSamples&)>& take);

}  // namespace jp2cuda
