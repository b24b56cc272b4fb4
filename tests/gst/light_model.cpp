#include "tests/gst/light_model.h"

#include <algorithm>
#include <cmath>

namespace jp2cuda::testing {
namespace {

using Columns = std::array<Triple, 3>;

constexpr auto kPq = GST_VIDEO_TRANSFER_SMPTE2084;
constexpr auto kHlg = GST_VIDEO_TRANSFER_ARIB_STD_B67;
constexpr auto kCinema = GST_VIDEO_TRANSFER_UNKNOWN;

double determinant(const Columns& m) {
  double sum = 0;
  for (int i = 0; i < 3; ++i) {
    sum += m[0][i] * (m[1][(i + 1) % 3] * m[2][(i + 2) % 3] - m[1][(i + 2) % 3] * m[2][(i + 1) % 3]);
  }
  return sum;
}

// How much of each column makes `sum`, by Cramer's rule.
Triple amounts_in(const Triple& sum, const Columns& columns) {
  Triple amounts;
  for (int i = 0; i < 3; ++i) {
    Columns replaced = columns;
    replaced[i] = sum;
    amounts[i] = determinant(replaced) / determinant(columns);
  }
  return amounts;
}

Triple times(Triple color, double factor) {
  for (double& value : color) value *= factor;
  return color;
}

// The XYZ of red, green and blue at full scale. GStreamer's table has D65 to five places, and the standards
// to four.
Columns columns_of(GstVideoColorPrimaries primaries) {
  if (primaries == GST_VIDEO_COLOR_PRIMARIES_SMPTEST428) return {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  const GstVideoColorPrimariesInfo& p = *gst_video_color_primaries_get_info(primaries);
  const auto xyz = [](double x, double y) { return Triple{x / y, 1, (1 - x - y) / y}; };
  Columns columns{xyz(p.Rx, p.Ry), xyz(p.Gx, p.Gy), xyz(p.Bx, p.By)};
  const Triple amounts = amounts_in(xyz(std::round(p.Wx * 1e4) / 1e4, std::round(p.Wy * 1e4) / 1e4), columns);
  for (int i = 0; i < 3; ++i) columns[i] = times(columns[i], amounts[i]);
  return columns;
}

Triple xyz_of(const Triple& rgb, GstVideoColorPrimaries primaries) {
  const Columns columns = columns_of(primaries);
  Triple xyz{};
  for (int i = 0; i < 9; ++i) xyz[i % 3] += columns[i / 3][i % 3] * rgb[i / 3];
  return xyz;
}

// GStreamer's curves for SDR video are the camera's, so only those are not taken from it.
double along_curve(GstVideoTransferFunction transfer, double value, bool to_light) {
  value = std::clamp(value, 0.0, 1.0);
  if (transfer == kPq || transfer == kHlg || transfer == GST_VIDEO_TRANSFER_SRGB ||
      transfer == GST_VIDEO_TRANSFER_GAMMA18 || transfer == GST_VIDEO_TRANSFER_GAMMA10) {
    return (to_light ? gst_video_transfer_function_decode : gst_video_transfer_function_encode)(transfer,
                                                                                                value);
  }
  const double gamma = transfer == kCinema ? 2.6 : 2.4;
  return std::pow(value, to_light ? gamma : 1 / gamma);
}

// In cd/m2.
double full_scale_of(GstVideoTransferFunction transfer) {
  return transfer == kPq ? 10000 : transfer == kHlg ? 1000 : transfer == kCinema ? 52.37 : 100;
}

double white_of(GstVideoTransferFunction transfer) { return transfer == kCinema ? 48 : 100; }

// BT.2390's EETF, for a black of 0.
double rolled_off(double luminance, double peak, double white) {
  const auto signal = [](double value) { return along_curve(kPq, value / 10000, false); };
  const double e1 = std::min(signal(luminance) / signal(peak), 1.0);
  const double max_lum = signal(white) / signal(peak);
  const double ks = 1.5 * max_lum - 0.5;
  const double t = (e1 - ks) / (1 - ks);
  const double e2 = e1 < ks ? e1
                            : (1 + 2 * t) * (1 - t) * (1 - t) * ks + t * (1 - t) * (1 - t) * (1 - ks) +
                                  t * t * (3 - 2 * t) * max_lum;
  return 10000 * along_curve(kPq, e2 * signal(peak), true);
}

}  // namespace

Triple convert_light(const Triple& signal, const GstVideoColorimetry& from, const GstVideoColorimetry& to,
                     double mastering_peak) {
  const auto is_hdr = [](const GstVideoColorimetry& c) { return c.transfer == kPq || c.transfer == kHlg; };
  Triple light;
  for (int i = 0; i < 3; ++i) light[i] = along_curve(from.transfer, signal[i], true);
  if (from.transfer == kHlg) light = times(light, std::pow(xyz_of(light, from.primaries)[1], 0.2));
  const Triple xyz = times(xyz_of(light, from.primaries), full_scale_of(from.transfer));

  light = amounts_in(xyz, columns_of(to.primaries));
  if (!is_hdr(from) && !is_hdr(to)) light = times(light, white_of(to.transfer) / white_of(from.transfer));
  if (const double top = std::ranges::max(light); is_hdr(from) && !is_hdr(to)) {
    light = times(light,
                  rolled_off(top, from.transfer == kPq ? mastering_peak : 1000, white_of(to.transfer)) / top);
  }
  light = times(light, 1 / full_scale_of(to.transfer));
  if (to.transfer == kHlg) light = times(light, std::pow(std::min(xyz[1] / 1000, 1.0), 1 / 1.2 - 1));
  for (double& value : light) value = along_curve(to.transfer, value, false);
  return light;
}

}  // namespace jp2cuda::testing
