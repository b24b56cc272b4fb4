// What a picture's samples mean: what may be known of that, and the answer that Image::interpret gives.
// docs/colour.md has the rules.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace jp2cuda {

enum class ColorSpace { unknown, gray, rgb, ycbcr, xyz, cmyk };

// How YCbCr values stand for colours. The matrix `identity` is not for YCbCr: it gives the range of RGB
// and gray, which is full under any other.
struct YcbcrCoding {
  enum class Matrix { bt601, bt709, bt2020, identity };
  Matrix matrix = Matrix::bt601;
  bool full_range = false;
  bool operator==(const YcbcrCoding&) const = default;
};

// What red, green and blue values stand for. Up to 255, these are the code points of ITU-T H.273.
struct Colorimetry {
  enum class Primaries : std::uint32_t {
    bt709 = 1,
    unspecified = 2,
    bt470m = 4,
    bt470bg = 5,
    smpte170m = 6,
    smpte240m = 7,
    film = 8,
    bt2020 = 9,
    xyz = 10,
    dci_p3 = 11,
    display_p3 = 12,
    ebu3213 = 22,
    adobe_rgb = 256,
  };

  // The curves of cameras for SDR video all stand for their display's: BT.1886, a gamma of 2.4.
  enum class Transfer : std::uint32_t {
    bt709 = 1,
    unspecified = 2,
    gamma22 = 4,
    gamma28 = 5,
    bt601 = 6,
    smpte240m = 7,
    linear = 8,
    srgb = 13,
    bt2020_10 = 14,
    bt2020_12 = 15,
    pq = 16,
    cinema = 17,
    hlg = 18,
    gamma18 = 256,
    gamma20 = 257,
    adobe_rgb = 258,
    gamma26 = 259,
  };

  Primaries primaries = Primaries::bt709;
  Transfer transfer = Transfer::srgb;
  bool operator==(const Colorimetry&) const = default;
};

constexpr Colorimetry kUnspecifiedColorimetry{Colorimetry::Primaries::unspecified,
                                              Colorimetry::Transfer::unspecified};

// A matrix and a range, each of which may be unknown.
struct StatedCoding {
  std::optional<YcbcrCoding::Matrix> matrix;
  std::optional<bool> full_range;
  bool operator==(const StatedCoding&) const = default;
};

// What a container, or the caps, say of the stream that an image came in.
struct StreamColor {
  ColorSpace space = ColorSpace::unknown;  // for a file that does not say
  StatedCoding coding;  // overrides the file. Its range is that of RGB only if its matrix is `identity`
  Colorimetry colorimetry = kUnspecifiedColorimetry;  // each part overrides the file's code point
  float mastering_peak = 0;                           // in cd/m2; 0 if it is not known

  bool in_container = false;  // or in RTP
  bool has_frame_rate = false;
  bool bgr = false;                // the order of an RGB picture's components, if it has no boxes
  bool has_alpha = false;          // the component after the colours is opacity, if no box says what it is
  std::uint32_t frame_height = 0;  // of the frame that the image is a field or a stripe of; 0 is its own
  bool operator==(const StreamColor&) const = default;
};

struct ColorOptions {
  // Empty is automatic. They number the converted colours, and then the file's other channels. They are the
  // file's own channels if `forced` is set, or if a picture would show one that is no colour.
  std::vector<std::uint32_t> bands;
  ColorSpace forced = ColorSpace::unknown;  // overrides the file
  bool operator==(const ColorOptions&) const = default;
};

// All that bears on a picture's colours, beside its file: the user's overrides, and the stream.
struct ColorContext {
  ColorOptions options;
  StatedCoding forced;  // overrides all else. Its range is also that of RGB and gray
  StreamColor stream;

  bool manage = true;       // false keeps the transfer, the primaries and any profile
  bool convert_xyz = true;  // false does that for XYZ alone
  bool adapt_cinema_white = false;
  bool operator==(const ColorContext&) const = default;
};

// Which channels make up the picture, and what their values mean.
struct Appearance {
  ColorSpace space = ColorSpace::unknown;
  YcbcrCoding ycbcr{YcbcrCoding::Matrix::identity, true};
  std::vector<std::uint32_t> colors;  // one channel for gray, four for CMYK, otherwise three
  std::optional<std::uint32_t> alpha;

  // The opacity that the colours have been multiplied by, shown or not.
  std::optional<std::uint32_t> premultiplied_by;

  Colorimetry colorimetry;  // of the code values, unless the file has colours of its own...
  bool by_file = true;      // ...and its profile or colour space describes these channels

  // Of the converted colours, the one to show as gray, or the three to show as RGB. Empty is all, in order.
  std::vector<std::uint32_t> shown;

  // The space whose formats suit what is shown.
  ColorSpace shown_space() const {
    return shown.empty() ? space : shown.size() == 1 ? ColorSpace::gray : ColorSpace::rgb;
  }

  bool operator==(const Appearance&) const = default;
};

struct Interpretation {
  Appearance appearance;
  std::vector<std::string>
      warnings;       // of components that are left out, and of a guess that may well be wrong
  std::string guess;  // what is assumed of the colour space or the matrix, if anything is
};

}  // namespace jp2cuda
