// Decides what a picture's channels mean.
#pragma once

#include "jp2cuda/image.h"

namespace jp2cuda {

// What the file itself says: its boxes, which the header holds so far, and failing them its codestream.
ColorSpace stated_color_space(const Header& header, bool color_transform);

// In order of trust: the caller's override, the file, the caller's fallback, and the number of channels.
Interpretation interpret_color(const Image::Source& source, const ColorContext& context);

// These throw if the picture has no such channels.
void check_band(const Header& header, std::uint32_t band);
void check_appearance(const Header& header, const Appearance& appearance);

// How many channels a colour takes.
constexpr std::size_t color_count(ColorSpace space) {
  return space == ColorSpace::gray ? 1 : space == ColorSpace::cmyk ? 4 : 3;
}

}  // namespace jp2cuda
