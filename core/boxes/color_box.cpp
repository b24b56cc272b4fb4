#include "core/boxes/color_box.h"

#include "core/boxes/box_header.h"

namespace jp2cuda {
namespace {

using Matrix = YcbcrCoding::Matrix;

void set_ycbcr(Header& header, Matrix matrix, bool full_range) {
  header.color_space = ColorSpace::ycbcr;
  header.ycbcr = YcbcrCoding{matrix, full_range};
}

using Space = ColorBoxes::Space;

void describe_enumerated_color(Space space, Header& header) {
  switch (space) {
    case Space::ycbcr1:
    case Space::ypbpr1125:
    case Space::ypbpr1250: return set_ycbcr(header, Matrix::bt709, false);
    case Space::ycbcr2:
    case Space::sycc:
    case Space::extended_sycc: return set_ycbcr(header, Matrix::bt601, true);
    case Space::ycbcr3: return set_ycbcr(header, Matrix::bt601, false);
    case Space::cmyk:
    case Space::ycck: header.color_space = ColorSpace::cmyk; break;
    case Space::srgb:
    case Space::extended_srgb:
    case Space::romm: header.color_space = ColorSpace::rgb; break;
    case Space::bilevel:
    case Space::bilevel2:
    case Space::gray: header.color_space = ColorSpace::gray; break;
    default: break;
  }
}

// Whether it says what the colours are, though not in a way that a Header can.
bool has_no_color_space(std::optional<Space> space) { return space == Space::lab || space == Space::cmy; }

std::optional<ColorBoxes::Lab> read_lab(ByteReader& in) {
  if (in.left() < 7 * sizeof(u32)) return std::nullopt;
  ColorBoxes::Lab lab{};
  for (auto& axis : lab.axes) axis = {in.word32(), in.word32()};
  lab.illuminant = in.word32();
  return lab;
}

ColorSpace space_of_profile(Bytes profile) {
  constexpr std::size_t kSpaceField = 16;
  if (profile.size() < kSpaceField + 4) return ColorSpace::unknown;
  switch (big_endian(profile, kSpaceField, 4)) {
    case box_type("GRAY"): return ColorSpace::gray;
    case box_type("RGB "): return ColorSpace::rgb;
    case box_type("CMYK"): return ColorSpace::cmyk;
    default: return ColorSpace::unknown;
  }
}

// The code points of H.273, which JPH files may carry.
void read_parameterized_color(ByteReader& in, Header& header, ColorBoxes& boxes) {
  enum MatrixCode { kIdentity = 0, kBt709 = 1, kBt470 = 5, kBt601 = 6, kBt2020 = 9 };
  header.colorimetry = {Colorimetry::Primaries(in.word16()), Colorimetry::Transfer(in.word16())};
  const u32 matrix = in.word16();
  const bool full_range = in.byte() >> 7;
  boxes.space.reset();
  boxes.limited_rgb = matrix == kIdentity && !full_range;
  if (matrix == kIdentity) header.color_space = ColorSpace::rgb;
  if (matrix == kBt709) set_ycbcr(header, Matrix::bt709, full_range);
  if (matrix == kBt470 || matrix == kBt601) set_ycbcr(header, Matrix::bt601, full_range);
  if (matrix == kBt2020) set_ycbcr(header, Matrix::bt2020, full_range);
}

bool has_subsampled_chroma(const std::vector<Channel>& channels) {
  return channels.size() >= 3 && same_sampling(channels[1], channels[2]) &&
         !same_sampling(channels[0], channels[1]) && channels[1].step_x >= channels[0].step_x &&
         channels[1].step_y >= channels[0].step_y;
}

// The 2K and 4K profiles, their scalable forms and the long-term storage one.
bool is_cinema_profile(u32 profile) { return (profile & 0x3FFF) >= 3 && (profile & 0x3FFF) <= 7; }

}  // namespace

ColorSpace stated_color_space(const Header& header, bool color_transform) {
  // Kakadu labels subsampled YCbCr as sRGB, so that label yields to the subsampling.
  const bool subsampled = has_subsampled_chroma(header.channels);
  // Orthophotos of four bands come labelled as gray, though their first three have a colour transform.
  const bool transformed = color_transform && header.channels.size() >= 3;
  if (header.color_space != ColorSpace::unknown && !(header.color_space == ColorSpace::rgb && subsampled) &&
      !(header.color_space == ColorSpace::gray && transformed)) {
    return header.color_space;
  }
  if (header.channels.size() < 3) return ColorSpace::unknown;
  if (subsampled) return ColorSpace::ycbcr;
  if (is_cinema_profile(header.profile)) return ColorSpace::xyz;
  return color_transform ? ColorSpace::rgb : ColorSpace::unknown;
}

void ColorBoxes::read(Bytes colr, Header& header) {
  ByteReader in(colr, "the colr box");
  enum Method { kEnumerated = 1, kRestrictedIcc, kAnyIcc, kParameterized = 5 };
  const u8 method = in.byte();
  in.take(2);  // PREC and APPROX
  const bool is_icc = method == kRestrictedIcc || method == kAnyIcc;
  const bool settled = header.color_space != ColorSpace::unknown || has_no_color_space(space);
  if (is_icc && header.icc_profile.empty()) {
    header.icc_profile = in.rest();
    by_profile = !settled;
    if (!settled) header.color_space = space_of_profile(in.rest());
  }
  if (method == kEnumerated && (!settled || (by_profile && !space && in.left() >= sizeof(u32)))) {
    space = Space(in.word32());
    if (space == Space::lab) lab = read_lab(in);
    if (!settled) describe_enumerated_color(*space, header);
  }
  if (method == kParameterized && !settled) read_parameterized_color(in, header, *this);
}

const char* ColorBoxes::own_space_name() const {
  switch (space.value_or(Space::srgb)) {
    case Space::bilevel: return "bi-level";
    case Space::photo_ycc: return "PhotoYCC";
    case Space::cmy: return "CMY";
    case Space::ycck: return "YCCK";
    case Space::lab: return "CIELab";
    case Space::jab: return "CIEJab";
    case Space::extended_srgb: return "e-sRGB";
    case Space::romm: return "ROMM RGB";
    case Space::extended_sycc: return "e-sYCC";
    default: return nullptr;
  }
}

}  // namespace jp2cuda
