// Turns an ICC profile into curves and a matrix, or a grid. Little CMS reads it, and we only ask what it
// makes of chosen colours.
#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/color/lcms_handles.h"
#include "core/color/source_colors.h"

namespace jp2cuda {
namespace {

using namespace lcms;

[[noreturn]] void ignore(const char* reason) {
  throw UnusableColors(concat("the ICC profile is ignored: ", reason));
}

// With sRGB's primaries and no curve, so that floats are not clipped to the gamut.
Profile linear_srgb(cmsContext context) {
  const Gamut gamut = *gamut_of(Primaries::bt709);
  const auto xy = [](const Chromaticity& point) { return cmsCIExyY{point.x, point.y, 1}; };
  const cmsCIExyY white = xy(gamut.white);
  const cmsCIExyYTRIPLE primaries{xy(gamut.primaries[0]), xy(gamut.primaries[1]), xy(gamut.primaries[2])};
  const ToneCurve line(cmsBuildGamma(context, 1));
  cmsToneCurve* const curves[] = {line.get(), line.get(), line.get()};
  Profile profile(line ? cmsCreateRGBProfileTHR(context, &white, &primaries, curves) : nullptr);
  if (!profile) throw std::bad_alloc();
  return profile;
}

// A profile's perceptual rendering, as linear sRGB.
class Rendering {
 public:
  Rendering(Bytes bytes, ColorSpace space) : context_(cmsCreateContext(nullptr, nullptr)) {
    if (!context_) throw std::bad_alloc();
    const Profile profile = open(bytes);
    const bool gray = space == ColorSpace::gray;
    const bool inks = space == ColorSpace::cmyk;
    if (cmsGetColorSpace(profile.get()) != (gray ? cmsSigGrayData : inks ? cmsSigCmykData : cmsSigRgbData)) {
      ignore("it does not fit the picture's channels");
    }
    channels_ = gray ? 1 : inks ? 4 : 3;
    separable_ = gray || (!inks && !cmsIsTag(profile.get(), cmsSigAToB0Tag));
    transform_.reset(cmsCreateTransformTHR(context_.get(), profile.get(),
                                           gray   ? TYPE_GRAY_FLT
                                           : inks ? TYPE_CMYK_FLT
                                                  : TYPE_RGB_FLT,
                                           linear_srgb(context_.get()).get(), TYPE_RGB_FLT, INTENT_PERCEPTUAL,
                                           cmsFLAGS_NOOPTIMIZE | cmsFLAGS_NOCACHE));
    if (!transform_) ignore("it is broken");
  }

  u32 channels() const { return channels_; }

  // Whether each channel adds its own light, whatever the others are.
  bool is_separable() const { return separable_; }

  Triple operator()(const Triple& values, double black = 0) const {
    const double unit = channels_ == 4 ? 100 : 1;  // inks are in percent
    const float in[] = {float(unit * values[0]), float(unit * values[1]), float(unit * values[2]),
                        float(unit * black)};
    float out[3];
    cmsDoTransform(transform_.get(), in, out, 1);
    constexpr float kMaxLight = 1000;
    if (!std::ranges::all_of(out, [](float light) { return std::abs(light) < kMaxLight; })) {
      ignore("it is broken");
    }
    return {out[0], out[1], out[2]};
  }

 private:
  Profile open(Bytes bytes) const {
    if (bytes.size() > limits::kProfileBytes) ignore("it is too large");
    Profile profile(cmsOpenProfileFromMemTHR(context_.get(), bytes.data(), u32(bytes.size())));
    if (!profile) ignore("it is broken");
    constexpr cmsProfileClassSignature kClasses[] = {cmsSigInputClass, cmsSigDisplayClass, cmsSigOutputClass,
                                                     cmsSigColorSpaceClass};
    if (std::ranges::count(kClasses, cmsGetDeviceClass(profile.get())) == 0) {
      ignore("it does not describe a picture's colours");
    }
    // These optional tags may chain any number of steps, and so take any time.
    for (const cmsTagSignature tag : {cmsSigDToB0Tag, cmsSigDToB1Tag, cmsSigBToD0Tag, cmsSigBToD1Tag}) {
      if (cmsIsTag(profile.get(), tag)) cmsWriteTag(profile.get(), tag, nullptr);
    }
    return profile;
  }

  Context context_;
  Transform transform_;
  u32 channels_;
  bool separable_;
};

using SharedRendering = std::shared_ptr<const Rendering>;

double dot(const Triple& a, const Triple& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
Triple minus(const Triple& a, const Triple& b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }

// Whether it changes no colour by more than about one step of 8 bits. Many files carry a profile of sRGB, and
// stay exact and fast without it. If the file also names sRGB, so may a profile that has a gamma of 2.2 in
// place of that curve.
bool is_srgb(const Rendering& rendering, bool named_srgb) {
  const double tolerance = (named_srgb ? 10 : 1.25) / 255;
  const auto from_light = curve_of(Transfer::srgb).from_light;
  const auto keeps = [&](const Triple& values) {
    const Triple light = rendering(values);
    return std::ranges::equal(light, values, [&](double shown, double value) {
      return std::abs(from_light(std::clamp(shown, 0.0, 1.0)) - value) <= tolerance;
    });
  };
  for (int code = 0; code <= 255; ++code) {
    const double value = code / 255.0;
    if (!keeps({value, value, value})) return false;
    for (int mask = 1; mask < 7 && rendering.channels() == 3; ++mask) {
      if (!keeps({mask & 1 ? value : 0, mask & 2 ? value : 0, mask & 4 ? value : 0})) return false;
    }
  }
  return true;
}

// A channel's light is a share of what it adds at full scale.
SourceColors curves_and_matrix(const SharedRendering& rendering) {
  SourceColors colors;
  const Triple black = (*rendering)({});
  std::array<Triple, 3> columns{};
  for (u32 c = 0; c < rendering->channels(); ++c) {
    const auto added = [=](double value) {
      Triple values{};
      values[c] = value;
      return minus((*rendering)(values), black);
    };
    const Triple full = columns[c] = added(1);
    if (dot(full, full) < 1e-8) ignore("it is broken");
    colors.to_light.emplace_back([=](double value) { return dot(added(value), full) / dot(full, full); });
  }
  colors.to_xyz = AffineMap::of_columns(columns, black).then(gamut_of(Primaries::bt709)->to_xyz());
  return colors;
}

}  // namespace

SourceColors profile_colors(Bytes profile, ColorSpace space, bool named_srgb) {
  const auto rendering = std::make_shared<const Rendering>(profile, space);
  if (!rendering->is_separable()) return sampled_colors(std::cref(*rendering), rendering->channels() == 4);
  return is_srgb(*rendering, named_srgb) ? plain_colors(ColorSpace::rgb) : curves_and_matrix(rendering);
}

}  // namespace jp2cuda
