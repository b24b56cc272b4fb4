#include "core/color/profile_writer.h"

#include <cmath>

#include "core/color/lcms_handles.h"
#include "core/color/source_colors.h"

namespace jp2cuda {
namespace {

// A profile has no room above white, so HDR is rolled off, each channel by itself. XYZ is what is on the
// screen, under D65.
SourceColors as_curve_and_matrix(const Colorimetry& colorimetry) {
  const TransferCurve curve = curve_of(colorimetry.transfer);
  const double gamma = colorimetry.transfer == Transfer::hlg ? kHlgGamma : 1;
  const auto hdr_light = [=](double signal) {
    return tone_map(std::pow(curve.to_light(signal), gamma) * curve.luminance, kUsualMasteringPeak,
                    kSdrWhite) /
           kSdrWhite;
  };
  const std::optional<Gamut> gamut = gamut_of(colorimetry.primaries);
  SourceColors colors{.to_light = {hdr_light}, .to_xyz = gamut ? gamut->to_xyz() : AffineMap{}};
  if (gamut) colors.white = gamut->white.xyz();
  if (curve.white > 0) {
    colors.to_light = {curve.to_light};
    colors.to_xyz = colors.to_xyz.then(AffineMap::uniform(curve.luminance / curve.white));
  }
  return colors;
}

lcms::ToneCurve tabulated_curve(const std::function<double(double)>& to_light) {
  constexpr u32 kPoints = 4096;
  std::vector<cmsUInt16Number> table(kPoints);
  for (u32 i = 0; i < kPoints; ++i) {
    table[i] = cmsUInt16Number(std::lround(65535 * std::clamp(to_light(i / (kPoints - 1.0)), 0.0, 1.0)));
  }
  return lcms::ToneCurve(cmsBuildTabulatedToneCurve16(nullptr, kPoints, table.data()));
}

std::vector<u8> write_profile(const SourceColors& colors, bool gray) {
  const auto require = [](const auto& success) {
    if (!success) throw std::bad_alloc();
  };
  const lcms::ToneCurve curve = tabulated_curve(colors.to_light.front());
  require(curve);
  cmsToneCurve* const curves[] = {curve.get(), curve.get(), curve.get()};
  const lcms::Profile profile(gray ? cmsCreateGrayProfile(cmsD50_xyY(), curve.get())
                                   : cmsCreateRGBProfile(cmsD50_xyY(), nullptr, curves));
  require(profile);

  constexpr cmsTagSignature kColorants[] = {cmsSigRedColorantTag, cmsSigGreenColorantTag,
                                            cmsSigBlueColorantTag};
  const AffineMap to_d50 = colors.to_xyz.then(adaptation(colors.white, {cmsD50X, cmsD50Y, cmsD50Z}));
  for (std::size_t c = 0; c < 3 && !gray; ++c) {
    const cmsCIEXYZ colorant{to_d50.m[0][c], to_d50.m[1][c], to_d50.m[2][c]};
    require(cmsWriteTag(profile.get(), kColorants[c], &colorant));
  }

  cmsUInt32Number size = 0;
  require(cmsSaveProfileToMem(profile.get(), nullptr, &size));
  std::vector<u8> bytes(size);
  require(cmsSaveProfileToMem(profile.get(), bytes.data(), &size));
  constexpr std::size_t kDateField = 24, kDateBytes = 12;
  std::fill_n(bytes.begin() + kDateField, kDateBytes, 0);  // so that one input always gives the same file
  return bytes;
}

}  // namespace

std::vector<u8> profile_for(const Image::Source& source, const Appearance& appearance) {
  const ColorBoxes& boxes = source.container.color;
  const bool gray = appearance.space == ColorSpace::gray;
  if (appearance.by_file && boxes.has_own_space()) {
    return boxes.space == ColorBoxes::Space::romm && !gray ? write_profile(romm_colors(), false)
                                                           : std::vector<u8>();
  }
  if (appearance.colorimetry == Colorimetry{} || source.is_half_float(appearance.colors[0])) return {};
  const Result<SourceColors> colors = guarded([&] { return as_curve_and_matrix(appearance.colorimetry); });
  return colors.ok() ? write_profile(*colors, gray) : std::vector<u8>();
}

}  // namespace jp2cuda
