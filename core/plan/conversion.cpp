#include "core/plan/conversion.h"

#include <array>
#include <cmath>

namespace jp2cuda {
namespace {

// An affine map in double precision, so that a chain of them is rounded once.
using Map = std::array<std::array<double, 4>, 3>;

Map chain(const Map& first, const Map& then) {
  Map result{};
  for (int row = 0; row < 3; ++row) {
    result[row][3] = then[row][3];
    for (int column = 0; column < 4; ++column) {
      for (int i = 0; i < 3; ++i) result[row][column] += then[row][i] * first[i][column];
    }
  }
  return result;
}

kernels::Affine to_affine(const Map& map) {
  kernels::Affine affine{};
  for (int i = 0; i < 12; ++i) affine.m[i / 4][i % 4] = float(map[i / 4][i % 4]);
  return affine;
}

// code = zero + range * value, where luma and RGB run from 0 to 1 and chroma from -0.5 to 0.5.
struct Scale {
  double zero;
  double range;
};

Scale scale_of(int channel, u32 depth, const YcbcrCoding* coding) {
  const double unit = std::ldexp(1.0, int(depth) - 8);
  const bool chroma = coding && channel > 0;
  if (!coding || coding->full_range) return {chroma ? 128 * unit : 0, 256 * unit - 1};
  return chroma ? Scale{128 * unit, 224 * unit} : Scale{16 * unit, 219 * unit};
}

struct Weights {
  double red;
  double blue;
  double green = 1 - red - blue;
};

Weights weights_of(YcbcrCoding::Matrix matrix) {
  if (matrix == YcbcrCoding::Matrix::bt709) return {0.2126, 0.0722};
  if (matrix == YcbcrCoding::Matrix::bt2020) return {0.2627, 0.0593};
  return {0.299, 0.114};
}

Map ycbcr_to_rgb(const Weights& k) {
  const double red = 2 * (1 - k.red);
  const double blue = 2 * (1 - k.blue);
  return {{{1, 0, red, 0}, {1, -k.blue * blue / k.green, -k.red * red / k.green, 0}, {1, blue, 0, 0}}};
}

Map rgb_to_ycbcr(const Weights& k) {
  const double red = 2 * (1 - k.red);
  const double blue = 2 * (1 - k.blue);
  return {{{k.red, k.green, k.blue, 0},
           {-k.red / blue, -k.green / blue, 0.5, 0},
           {0.5, -k.green / red, -k.blue / red, 0}}};
}

// From the source's codes to values of 0 to 1; by way of RGB if they are YCbCr.
Map decode(const Appearance& source, const kernels::PackLaunch& pack) {
  const YcbcrCoding* coding = source.space == ColorSpace::ycbcr ? &source.ycbcr : nullptr;
  Map map{};
  for (int i = 0; i < 3; ++i) {
    const Scale scale = scale_of(i, pack.sources[source.space == ColorSpace::gray ? 0 : i].depth, coding);
    map[i][i] = 1 / scale.range;
    map[i][3] = -scale.zero / scale.range;
  }
  return coding ? chain(map, ycbcr_to_rgb(weights_of(coding->matrix))) : map;
}

// From RGB of 0 to 1 to the output's codes. Gray is full-range luma.
Map encode(const FormatInfo& format, YcbcrCoding coding) {
  if (format.space == ColorSpace::gray) coding.full_range = true;
  const bool rgb = format.space == ColorSpace::rgb;
  Map map{};
  for (int i = 0; i < 3; ++i) {
    const Scale scale = scale_of(i, format.depth, rgb ? nullptr : &coding);
    map[i][i] = scale.range;
    map[i][3] = scale.zero;
  }
  return rgb ? map : chain(rgb_to_ycbcr(weights_of(coding.matrix)), map);
}

bool values_stand(const PictureLayout& layout, ColorSpace output) {
  switch (layout.appearance.space) {
    case ColorSpace::gray: return output != ColorSpace::ycbcr || layout.ycbcr.full_range;
    case ColorSpace::rgb: return output == ColorSpace::rgb;
    case ColorSpace::ycbcr: return output == ColorSpace::ycbcr && layout.ycbcr == layout.appearance.ycbcr;
    default: return false;
  }
}

}  // namespace

void choose_conversion(const PictureLayout& layout, kernels::PackLaunch& pack) {
  const FormatInfo& format = format_info(layout.format);
  const ColorSpace source = layout.appearance.space;
  if (values_stand(layout, format.space)) {
    pack.conversion = kernels::Conversion::none;
    pack.gray_as_rgb = format.space == ColorSpace::rgb;
    return;
  }
  pack.gray_as_rgb = true;
  const Map first = decode(layout.appearance, pack);
  const Map second = encode(format, layout.ycbcr);
  pack.conversion = source == ColorSpace::xyz    ? kernels::Conversion::xyz
                    : source == ColorSpace::cmyk ? kernels::Conversion::cmyk
                                                 : kernels::Conversion::affine;
  pack.first = to_affine(pack.conversion == kernels::Conversion::affine ? chain(first, second) : first);
  pack.second = to_affine(second);
}

}  // namespace jp2cuda
