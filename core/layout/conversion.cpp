#include "core/layout/conversion.h"

#include <cmath>

#include "core/color/colorimetry.h"

namespace jp2cuda {
namespace {

// For RGB and gray. Any other matrix belongs to YCbCr, and so does its range.
bool is_limited(const YcbcrCoding& coding) {
  return coding.matrix == YcbcrCoding::Matrix::identity && !coding.full_range;
}

// From values to codes, where luma and RGB run from 0 to 1 and chroma from -0.5 to 0.5.
AffineMap quantization(const std::array<u32, 3>& depths, ColorSpace space, const YcbcrCoding& coding) {
  const bool ycbcr = space == ColorSpace::ycbcr;
  const bool full_range = ycbcr ? coding.full_range : !is_limited(coding);
  Triple range;
  Triple zero;
  for (int i = 0; i < 3; ++i) {
    const double unit = std::ldexp(1.0, int(depths[i]) - 8);
    const bool chroma = ycbcr && i > 0;
    range[i] = full_range ? 256 * unit - 1 : (chroma ? 224 : 219) * unit;
    zero[i] = (chroma ? 128 : full_range ? 0 : 16) * unit;
  }
  return AffineMap::scaling(range, zero);
}

// From the source's codes to what the stage starts from: RGB of 0 to 1, unless it takes the codes.
AffineMap decode(const Appearance& source, const ColorStage* stage, const kernels::PackJob& pack) {
  const auto depth = [&](int i) { return pack.sources[source.space == ColorSpace::gray ? 0 : i].depth; };
  const std::array<u32, 3> depths{depth(0), depth(1), depth(2)};
  if (stage && stage->from_codes) return quantization(depths, ColorSpace::rgb, {}).inverse();
  const AffineMap values = quantization(depths, source.space, source.ycbcr).inverse();
  return source.space == ColorSpace::ycbcr ? values.then(ycbcr_to_rgb(source.ycbcr.matrix)) : values;
}

// From RGB of 0 to 1 to the output's codes. Gray is luma.
AffineMap encode(ColorSpace output, const YcbcrCoding& coding, u32 depth) {
  const AffineMap codes = quantization({depth, depth, depth}, output, coding);
  return output == ColorSpace::rgb ? codes : rgb_to_ycbcr(coding.matrix).then(codes);
}

// From the converted colours to those that are shown.
AffineMap selection_of(std::span<const u32> shown) {
  AffineMap map;
  for (std::size_t i = 0; i < 3 && !shown.empty(); ++i) {
    map.m[i] = AffineMap{}.m[shown[shown.size() == 1 ? 0 : i]];
  }
  return map;
}

bool values_stand(const Appearance& source, ColorSpace output, const YcbcrCoding& coding) {
  if (!source.shown.empty()) return false;
  const bool limited = output == ColorSpace::ycbcr ? !coding.full_range : is_limited(coding);
  const bool same_range = limited == is_limited(source.ycbcr);
  switch (source.space) {
    case ColorSpace::gray: return same_range;
    case ColorSpace::rgb: return output == ColorSpace::rgb && same_range;
    case ColorSpace::ycbcr: return output == ColorSpace::ycbcr && coding == source.ycbcr;
    default: return false;
  }
}

}  // namespace

void choose_conversion(const Appearance& source, const ColorStage* stage, ColorSpace output,
                       const YcbcrCoding& coding, kernels::PackJob& pack) {
  if (!stage && values_stand(source, output, coding)) {
    pack.conversion = kernels::Conversion::none;
    pack.gray_as_rgb = output == ColorSpace::rgb;
    return;
  }
  pack.gray_as_rgb = true;
  const AffineMap first = decode(source, stage, pack).then(stage ? stage->input : AffineMap{});
  const AffineMap last = selection_of(source.shown).then(encode(output, coding, pack.depth));
  if (!stage || stage->is_affine()) {
    pack.conversion = kernels::Conversion::affine;
    pack.first = first.then(last).rounded();
    return;
  }
  pack.conversion = kernels::Conversion::steps;
  pack.first = first.rounded();
  pack.steps = stage->steps;
  pack.last = last.rounded();
}

}  // namespace jp2cuda
