// The layout of every pixel format.
#pragma once

#include "jp2cuda/output.h"

namespace jp2cuda {

// The layout's format, less the places that it does not want written. Throws if there is no such format.
FormatInfo format_to_write(const PictureLayout& layout);

// Formats that pack luma with subsampled chroma have whole groups of pixels in a row.
std::uint32_t padded_width(const FormatInfo& format, std::uint32_t width);

std::vector<PlaneSize> sizes_for(const Extent& extent, const PictureLayout& layout);
std::vector<PlaneSize> sizes_for(const Extent& extent, const ChannelLayout& layout);
std::vector<PlaneSize> sizes_for(const Extent& extent, const ArrayLayout& layout);

}  // namespace jp2cuda
