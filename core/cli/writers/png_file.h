// Writes PNG files, with the chunks that say what their values mean.
#pragma once

#include "core/cli/writers/bands.h"
#include "core/cli/writers/output_file.h"
#include "jp2cuda/color.h"

namespace jp2cuda::cli {

struct PngHeader {
  Size size;
  std::uint32_t depth = 8;  // or 16
  bool gray = false;
  bool alpha = false;
  std::array<std::uint32_t, 4> significant_bits{};  // of red, green, blue and alpha; gray's are green's
  std::optional<Colorimetry> colorimetry;
  Bytes profile;
  std::optional<Header::Resolution> resolution;
};

// PNG takes only a sound profile for gray or RGB, whichever the picture is.
bool png_takes_profile(Bytes profile, bool gray);

// The pixels have alpha last.
void write_png(const PngHeader& header, const FilePixels& pixels, const BandEncoder& encoder,
               OutputFile& file);

}  // namespace jp2cuda::cli
