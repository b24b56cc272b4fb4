// Makes an ICC profile, as the label of colours for a format that has no other.
#pragma once

#include "core/image/source.h"

namespace jp2cuda {

// Of the picture's gray or RGB values, once any YCbCr has become RGB. Empty if they are sRGB, or if curves
// and a matrix cannot describe them.
std::vector<u8> profile_for(const Image::Source& source, const Appearance& appearance);

}  // namespace jp2cuda
