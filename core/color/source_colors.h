// What a source's values stand for, in the form that a conversion stage is built from.
#pragma once

#include <functional>
#include <stdexcept>

#include "core/boxes/color_box.h"
#include "core/color/colorimetry.h"

namespace jp2cuda {

struct SourceColors {
  // It starts from RGB values of 0 to 1, or if `from_codes`, from the channels' codes scaled to that range.
  bool from_codes = false;
  AffineMap input;
  bool black_ink = false;

  // Either the values then have a colorimetry with a name...
  std::optional<Colorimetry> named;

  // ...or they go through the grid if there is one, then a curve each (or one for all), and then the matrix.
  kernels::Grid grid{};
  std::vector<kernels::GridPoint> points;
  std::vector<std::function<double(double)>> to_light;
  AffineMap to_xyz;  // white has a luminance of 1
  Triple white = kD65.xyz();
};

// As a PictureLayout takes them: sRGB, inks with no profile, or cinema's XYZ.
SourceColors plain_colors(ColorSpace space);

SourceColors romm_colors();

// The colours of an enumerated space that H.273 cannot name, given the formats of its channels. Empty for the
// other spaces.
std::optional<SourceColors> enumerated_colors(const ColorBoxes& boxes, std::span<const Channel> channels);

// Whether that would give colours, for so many channels.
bool is_convertible(const ColorBoxes& boxes, std::size_t channels);

// The colours of an ICC profile, for a picture in this space.
SourceColors profile_colors(Bytes profile, ColorSpace space, bool named_srgb);

// Those two throw it for colours that must be ignored. It says why.
struct UnusableColors : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Gives the linear sRGB of three values and black, each from 0 to 1.
using RenderColor = std::function<Triple(const Triple& values, double black)>;

// Those colours as a grid.
SourceColors sampled_colors(const RenderColor& render, bool has_black);

// CIELab's compression of X, Y or Z over white's, and its inverse. Both go on below 0 and above 1.
double lab_compress(double ratio);
double lab_expand(double compressed);

}  // namespace jp2cuda
