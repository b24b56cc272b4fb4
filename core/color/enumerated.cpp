// The enumerated colour spaces of T.801 Annex M.
#include <cmath>

#include "core/boxes/box_header.h"
#include "core/color/source_colors.h"

namespace jp2cuda {
namespace {

using Space = ColorBoxes::Space;

const AffineMap kComplement = AffineMap::uniform(-1, 1);
constexpr double kLabKnee = 6.0 / 29;
constexpr double kLabBlack = 4.0 / 29;

double full_scale(const Channel& channel) { return std::ldexp(1.0, int(channel.depth)) - 1; }

// 2^(depth - bits), on a scale of 0 to 1.
double share(const Channel& channel, int bits) {
  return std::ldexp(1.0, int(channel.depth) - bits) / full_scale(channel);
}

// sYCC's matrix, with chroma that spans `range`.
AffineMap ycc_to_rgb(std::span<const Channel> channels, double range) {
  return AffineMap::scaling({1, range, range},
                            {0, -range * share(channels[1], 1), -range * share(channels[2], 1)})
      .then(ycbcr_to_rgb(YcbcrCoding::Matrix::bt601));
}

// A curve takes only 0 to 1, so values from `low` to `high` are brought into that range and back.
template <class Curve>
void set_wide_curve(SourceColors& colors, double low, double high, Curve to_light) {
  colors.input = colors.input.then(AffineMap::uniform(high - low, low).inverse());
  colors.to_light = {[=](double value) { return to_light(low + (high - low) * value); }};
}

// PIMA 7667: sRGB's curve, continued above white and mirrored below black.
SourceColors extended_srgb(const AffineMap& input) {
  SourceColors colors{.from_codes = true, .input = input, .to_xyz = gamut_of(Primaries::bt709)->to_xyz()};
  set_wide_curve(colors, -1, 2, [to_light = curve_of(Transfer::srgb).to_light](double value) {
    return std::copysign(to_light(std::abs(value)), value);
  });
  return colors;
}

// With 10 bits, black is 384 and white 894.
AffineMap extended_srgb_codes(std::span<const Channel> channels) {
  Triple range;
  Triple black;
  for (int i = 0; i < 3; ++i) {
    range[i] = 255 * share(channels[i], 9);
    black[i] = 3 * share(channels[i], 3);
  }
  return AffineMap::scaling(range, black).inverse();
}

// The IL field spells its illuminant.
Chromaticity lab_white(u32 illuminant) {
  switch (illuminant) {
    case box_type("\0D65"): return kD65;
    case box_type("\0D75"): return {0.2990, 0.3149};
    case box_type("\0\0SA"): return {0.4476, 0.4074};
    case box_type("\0\0SC"): return kIlluminantC;
    default: return kD50;
  }
}

SourceColors lab(const ColorBoxes& boxes, std::span<const Channel> channels) {
  Triple range{100, 170, 200};
  Triple zero{0, share(channels[1], 1), 3 * share(channels[2], 3)};
  if (boxes.lab) {
    for (int i = 0; i < 3; ++i) {
      range[i] = boxes.lab->axes[i].range;
      zero[i] = boxes.lab->axes[i].offset / full_scale(channels[i]) +
                (channels[i].is_signed ? share(channels[i], 1) : 0);
    }
  }
  const Triple white = lab_white(boxes.lab ? boxes.lab->illuminant : 0).xyz();
  const AffineMap to_compressed{{{{1.0 / 116, 1.0 / 500, 0, kLabBlack},
                                  {1.0 / 116, 0, 0, kLabBlack},
                                  {1.0 / 116, 0, -1.0 / 200, kLabBlack}}}};
  SourceColors colors{.from_codes = true,
                      .input = AffineMap::scaling({1, 1, 1}, {-zero[0], -zero[1], -zero[2]})
                                   .then(AffineMap::scaling(range))
                                   .then(to_compressed),
                      .to_xyz = AffineMap::scaling(white),
                      .white = white};
  set_wide_curve(colors, -0.6, 1.8, lab_expand);
  return colors;
}

std::size_t channels_of(Space space) { return space == Space::bilevel ? 1 : space == Space::ycck ? 4 : 3; }

}  // namespace

double lab_compress(double ratio) {
  return ratio > std::pow(kLabKnee, 3) ? std::cbrt(ratio) : ratio / (3 * kLabKnee * kLabKnee) + kLabBlack;
}

double lab_expand(double compressed) {
  return compressed > kLabKnee ? std::pow(compressed, 3) : 3 * kLabKnee * kLabKnee * (compressed - kLabBlack);
}

// ISO 22028-2
SourceColors romm_colors() {
  const Gamut gamut{{{{0.7347, 0.2653}, {0.1596, 0.8404}, {0.0366, 0.0001}}}, kD50};
  return {.to_light = {[](double value) { return value < 1.0 / 32 ? value / 16 : std::pow(value, 1.8); }},
          .to_xyz = gamut.to_xyz(),
          .white = kD50.xyz()};
}

SourceColors plain_colors(ColorSpace space) {
  if (space == ColorSpace::cmyk) return {.input = kComplement, .black_ink = true, .named = Colorimetry{}};
  return {.named = space == ColorSpace::xyz ? Colorimetry{Primaries::xyz, Transfer::cinema} : Colorimetry{}};
}

bool is_convertible(const ColorBoxes& boxes, std::size_t channels) {
  return boxes.own_space_name() && channels == channels_of(*boxes.space) && boxes.space != Space::jab &&
         boxes.space != Space::photo_ycc;
}

std::optional<SourceColors> enumerated_colors(const ColorBoxes& boxes, std::span<const Channel> channels) {
  const char* name = boxes.own_space_name();
  if (!name) return std::nullopt;
  if (channels.size() != channels_of(*boxes.space)) {
    throw UnusableColors(
        concat("the colour space ", name, " is ignored: it does not fit the picture's channels"));
  }
  switch (*boxes.space) {
    case Space::bilevel:
    case Space::cmy: return SourceColors{.from_codes = true, .input = kComplement, .named = Colorimetry{}};
    case Space::ycck:
      return SourceColors{
          .from_codes = true, .input = ycc_to_rgb(channels, 1), .black_ink = true, .named = Colorimetry{}};
    case Space::lab: return lab(boxes, channels);
    case Space::extended_srgb: return extended_srgb(extended_srgb_codes(channels));
    case Space::extended_sycc: return extended_srgb(ycc_to_rgb(channels, 2));
    case Space::romm: return romm_colors();
    default:
      throw UnusableColors(concat("the colour space ", name, " is not converted, so the colours are wrong"));
  }
}

}  // namespace jp2cuda
