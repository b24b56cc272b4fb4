// Samples a rendering on a grid, for the pack kernel to interpolate.
#include <algorithm>
#include <cmath>
#include <random>

#include "core/color/source_colors.h"
#include "kernels/pack/color.h"

namespace jp2cuda {
namespace {

constexpr kernels::Grid kRgbGrid{33, 0};
constexpr kernels::Grid kCmykGrid{17, 17};

// The value of a grid point's full scale.
constexpr double kGridRange = 1.125;

// How the points hold X, Y and Z over white's.
struct GridCoding {
  double (*compress)(double);
  double (*expand)(double);
};

constexpr GridCoding kAsLab{lab_compress, lab_expand};

// Black point compensation can take a ratio below 0.
constexpr double kFootroom = 1.0 / 16;
constexpr GridCoding kAsXyz{[](double ratio) { return ratio + kFootroom; },
                            [](double held) { return held - kFootroom; }};

SourceColors coded(const kernels::Grid& grid, const std::vector<Triple>& lights, const GridCoding& coding) {
  SourceColors colors{.grid = grid,
                      .to_light = {[coding](double value) { return coding.expand(kGridRange * value); }},
                      .to_xyz = AffineMap::scaling(kD65.xyz())};
  const AffineMap to_ratios = gamut_of(Primaries::bt709)->to_xyz().then(colors.to_xyz.inverse());
  const auto code = [&](double ratio) {
    return u32(std::lround(0xFFFF * std::clamp(coding.compress(ratio) / kGridRange, 0.0, 1.0)));
  };
  for (const Triple& light : lights) {
    const Triple ratios = to_ratios(light);
    colors.points.push_back({code(ratios[0]) | (code(ratios[1]) << 16), code(ratios[2])});
  }
  return colors;
}

struct Probe {
  kernels::Color in;
  float black;
  Triple light;
};

// A fixed set of colours between the points.
std::vector<Probe> probes_of(const RenderColor& render) {
  constexpr int kProbes = 4096;
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): the same probes every time
  const auto next = [&] { return float(random()) / float(std::minstd_rand::max()); };
  std::vector<Probe> probes(kProbes);
  for (auto& [in, black, light] : probes) {
    in = {{next(), next(), next()}};
    black = next();
    light = render({in.v[0], in.v[1], in.v[2]}, black);
  }
  return probes;
}

// In sRGB's values.
double peak_error(const SourceColors& colors, const std::vector<Probe>& probes) {
  const AffineMap to_rgb = colors.to_xyz.then(gamut_of(Primaries::bt709)->to_xyz().inverse());
  const auto from_light = curve_of(Transfer::srgb).from_light;
  const auto shown = [&](double light) { return from_light(std::clamp(light, 0.0, 1.0)); };
  const auto& expand = colors.to_light.front();
  double peak = 0;
  for (const auto& [in, black, exact] : probes) {
    const kernels::Color held = kernels::apply(colors.grid, {nullptr, colors.points.data()}, in, black);
    const Triple ours = to_rgb({expand(held.v[0]), expand(held.v[1]), expand(held.v[2])});
    for (int c = 0; c < 3; ++c) peak = std::max(peak, std::abs(shown(ours[c]) - shown(exact[c])));
  }
  return peak;
}

}  // namespace

// Most tables of profiles are straight between their points in CIELab, but some are in XYZ. Near black,
// either kind is far off when interpolated as the other.
SourceColors sampled_colors(const RenderColor& render, bool has_black) {
  const kernels::Grid grid = has_black ? kCmykGrid : kRgbGrid;
  const u32 n = grid.points;
  const u32 cubes = std::max(grid.cyan_points, 1U);
  const auto along = [](u32 index, u32 points) { return double(index % points) / std::max(points - 1, 1U); };
  std::vector<Triple> lights(std::size_t(n) * n * n * cubes);
  for (u32 i = 0; i < lights.size(); ++i) {
    const double first = has_black ? along(i / n / n / n, cubes) : along(i, n);
    lights[i] = render({first, along(i / n, n), along(i / n / n, n)}, has_black ? along(i, n) : 0);
  }
  const SourceColors as_lab = coded(grid, lights, kAsLab);
  const SourceColors as_xyz = coded(grid, lights, kAsXyz);
  const std::vector<Probe> probes = probes_of(render);
  return peak_error(as_xyz, probes) < peak_error(as_lab, probes) ? as_xyz : as_lab;
}

}  // namespace jp2cuda
