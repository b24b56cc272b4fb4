// The layout of every pixel format.
#pragma once

#include "jp2cuda/output.h"

namespace jp2cuda {

// The layout's format, less the places that it does not want written. Throws if there is no such format.
FormatInfo format_to_write(const PictureLayout& layout);

}  // namespace jp2cuda
