// Decides what a picture's channels mean.
#pragma once

#include "jp2cuda/image.h"

namespace jp2cuda {

// In order of trust: the caller's override, the file, the stream, and the number of channels.
Interpretation interpret_color(const Image::Source& source, const ColorContext& context);

// The same, whatever the context's bands.
Interpretation interpret_unchosen(const Image::Source& source, const ColorContext& context);

// The file's channels that are not among the colours, in order. Bands go on with these.
std::vector<std::uint32_t> other_channels(const Header& header, const Appearance& appearance);

// The depth of an array's converted bands.
std::uint32_t converted_depth(const Header& header, const Appearance& appearance);

// The coding that video has by convention: limited range, BT.601 for SD and BT.709 above.
YcbcrCoding usual_video_coding(const Header& header, const StreamColor& stream);

// These throw if the picture has no such channels.
void check_band(std::uint32_t band, std::size_t count);
void check_appearance(const Header& header, const Appearance& appearance);

// How many channels a colour takes, in the file and once it is converted.
constexpr std::uint32_t color_count(ColorSpace space) {
  return space == ColorSpace::gray ? 1 : space == ColorSpace::cmyk ? 4 : 3;
}
constexpr std::uint32_t converted_count(ColorSpace space) { return space == ColorSpace::gray ? 1 : 3; }

}  // namespace jp2cuda
