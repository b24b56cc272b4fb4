#include "core/color/stage.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/color/source_colors.h"

namespace jp2cuda {
namespace {

using kernels::Curve;
using kernels::Gain;

constexpr double kHeadroom =
    4;  // for tone mapping, as a narrower gamut takes values beyond the source's peak

// Each piece is the parabola through the function at its ends and its middle.
Curve tabulate(const std::function<double(double)>& function, std::vector<kernels::CurvePiece>& pieces) {
  const Curve curve{u32(pieces.size())};
  const auto start_of = [](u32 piece) {
    return std::bit_cast<float>((Curve::kLowest + piece) << Curve::kShift);
  };
  pieces.push_back({0, float(function(0)), 0, 0});
  for (u32 piece = 1; piece + 1 < Curve::kPieces; ++piece) {
    const double start = start_of(piece);
    const double width = start_of(piece + 1) - start;
    const double value = function(start);
    const double to_middle = function(start + width / 2) - value;
    const double to_end = function(start + width) - value;
    pieces.push_back({float(start), float(value), float((4 * to_middle - to_end) / width),
                      float((2 * to_end - 4 * to_middle) / (width * width))});
  }
  pieces.push_back({1, float(function(1)), 0, 0});
  return curve;
}

// Builds the steps from a source's light to the target's signal.
class LightPath {
 public:
  LightPath(SourceColors& source, const ColorRequest& request, ColorStage& stage)
      : source_(source),
        request_(request),
        stage_(stage),
        from_(curve_of(source.named.value_or(Colorimetry{}).transfer)),
        to_(curve_of(request.target.transfer)) {}

  void build() {
    kernels::ColorSteps& steps = stage_.steps;
    const auto [source_to_xyz, target_to_xyz] = matrices();
    if (source_.named) source_.to_light = {from_.to_light};
    for (std::size_t c = 0; c < 3; ++c) {
      steps.to_light[c] =
          c < source_.to_light.size() ? tabulate(source_.to_light[c], stage_.pieces) : steps.to_light[0];
    }
    if (is_from(Transfer::hlg)) steps.before = power_of_luminance(source_to_xyz, kHlgGamma - 1);
    if (request_.target.transfer == Transfer::hlg) {
      steps.after = power_of_luminance(target_to_xyz, 1 / kHlgGamma - 1);
    }

    // SDR keeps its place against white, and HDR its luminance.
    double scale =
        from_.luminance / to_.luminance * (from_.white > 0 && to_.white > 0 ? to_.white / from_.white : 1);
    if (from_.white == 0 && to_.white > 0 && peak() > to_.white) {
      scale = 1 / kHeadroom;
      steps.after = tone_mapping();
    }
    steps.matrix = source_to_xyz.then(target_to_xyz.inverse()).then(AffineMap::uniform(scale)).rounded();
    steps.from_light = tabulate(to_.from_light, stage_.pieces);
    steps.through_light = true;
  }

 private:
  bool is_from(Transfer transfer) const { return source_.named && source_.named->transfer == transfer; }

  double peak() const {
    if (!is_from(Transfer::pq)) return from_.luminance;
    return request_.mastering_peak > 0 ? std::min<double>(request_.mastering_peak, from_.luminance)
                                       : kUsualMasteringPeak;
  }

  // The source's and the target's, under the target's white. XYZ is what is on the screen, so its white is
  // adapted only on request.
  std::pair<AffineMap, AffineMap> matrices() const {
    if (source_.named && source_.named->primaries == request_.target.primaries && !is_from(Transfer::hlg) &&
        request_.target.transfer != Transfer::hlg) {
      return {};
    }
    std::optional<Gamut> target = gamut_of(request_.target.primaries);
    AffineMap to_xyz = source_.to_xyz;
    std::optional<Triple> white = source_.white;
    if (source_.named) {
      const std::optional<Gamut> gamut = gamut_of(source_.named->primaries);
      to_xyz = gamut ? gamut->to_xyz() : AffineMap{};
      white = gamut ? gamut->white.xyz() : kDciWhite.xyz();
      if (!gamut && !request_.adapt_cinema_white) white.reset();
    }
    if (!target) return {to_xyz, {}};
    if (white) return {to_xyz.then(adaptation(*white, target->white.xyz())), target->to_xyz()};
    // Cinema on an sRGB display takes D65 from its spectrum (ASTM E308), and not rounded to four places.
    if (request_.target == Colorimetry{}) target->white = {0.3127266, 0.3290231};
    return {to_xyz, target->to_xyz()};
  }

  Gain power_of_luminance(const AffineMap& to_xyz, double exponent) const {
    const auto& weights = to_xyz.m[1];
    const auto gain = [=](double luminance) { return luminance > 0 ? std::pow(luminance, exponent) : 0; };
    return {Gain::Of::luminance,
            {float(weights[0]), float(weights[1]), float(weights[2])},
            tabulate(gain, stage_.pieces)};
  }

  Gain tone_mapping() const {
    const auto gain = [&](double light) {
      const double luminance = kHeadroom * from_.luminance;
      if (light == 0) return luminance / to_.luminance;
      return tone_map(light * luminance, peak(), to_.white) / to_.luminance / light;
    };
    return {Gain::Of::largest, {}, tabulate(gain, stage_.pieces)};
  }

  SourceColors& source_;
  const ColorRequest& request_;
  ColorStage& stage_;
  const TransferCurve from_;
  const TransferCurve to_;
};

}  // namespace

ColorTransform::Stage::Stage(SourceColors source, const ColorRequest& request, bool premultiplied)
    : from_codes(source.from_codes), input(source.input), points(std::move(source.points)) {
  steps.premultiplied = premultiplied;
  steps.black_ink = source.black_ink;
  steps.grid = source.grid;
  if (!source.named || canonical(*source.named) != canonical(request.target)) {
    LightPath(source, request, *this).build();
  }
}

void ColorTransform::Stage::copy_tables(u8* staging) const {
  auto* const end = std::ranges::copy(pieces, reinterpret_cast<kernels::CurvePiece*>(staging)).out;
  std::ranges::copy(points, reinterpret_cast<kernels::GridPoint*>(end));
}

kernels::ColorTables ColorTransform::Stage::tables_at(const u8* device) const {
  const auto* first = reinterpret_cast<const kernels::CurvePiece*>(device);
  return {first, reinterpret_cast<const kernels::GridPoint*>(first + pieces.size())};
}

std::shared_ptr<const ColorStage> plain_stage(ColorSpace space) {
  const auto make = [&] {
    return std::make_shared<const ColorStage>(plain_colors(space), ColorRequest{}, false);
  };
  if (space == ColorSpace::xyz) {
    static const auto cinema = make();
    return cinema;
  }
  return space == ColorSpace::cmyk ? make() : nullptr;
}

}  // namespace jp2cuda
