// Colour, from a picture's CDCI or RGBA descriptor.
#pragma once

#include "core/media/mxf/descriptor.h"
#include "core/media/mxf/header_metadata.h"

namespace jp2cuda::media {

Colorimetry read_colorimetry(const LocalSet& descriptor, bool ycbcr);
std::optional<MasteringDisplay> read_mastering_display(const HeaderMetadata& metadata,
                                                       const LocalSet& descriptor);

}  // namespace jp2cuda::media
