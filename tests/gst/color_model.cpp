#include "tests/gst/color_model.h"

#include <cmath>

namespace jp2cuda::testing {
namespace {

double largest(u32 depth) { return std::ldexp(1, int(depth)) - 1; }

Triple srgb_from_cinema(const Triple& coded) {
  constexpr double kMatrix[3][3] = {{3.2404542, -1.5371385, -0.4985314},
                                    {-0.9692660, 1.8760108, 0.0415560},
                                    {0.0556434, -0.2040259, 1.0572252}};
  Triple rgb{};
  for (int i = 0; i < 3; ++i) {
    double linear = 0;
    for (int j = 0; j < 3; ++j) linear += kMatrix[i][j] * std::pow(coded[j], 2.6) * 52.37 / 48;
    linear = std::clamp(linear, 0.0, 1.0);
    rgb[i] = linear <= 0.0031308 ? 12.92 * linear : 1.055 * std::pow(linear, 1 / 2.4) - 0.055;
  }
  return rgb;
}

// code = zero + span * value, where luma and RGB run from 0 to 1 and chroma from -0.5 to 0.5.
std::pair<double, double> zero_and_span(bool chroma, u32 depth, GstVideoColorRange range) {
  const double unit = std::ldexp(1, int(depth) - 8);
  if (range == GST_VIDEO_COLOR_RANGE_0_255) return {chroma ? 128 * unit : 0, largest(depth)};
  return chroma ? std::pair(128 * unit, 224 * unit) : std::pair(16 * unit, 219 * unit);
}

double resized(double value, u32 from, u32 to, bool stretch) {
  return from < to && stretch ? std::round(value * largest(to) / largest(from))
                              : std::floor(std::ldexp(value, int(to) - int(from)));
}

class Model {
 public:
  Model(const Source& source, const GstVideoInfo& frame)
      : source_(source), frame_(frame), picture_(picture_of(source.recipe)) {}

  bool values_stand() const {
    if (source_.space == ColorSpace::ycbcr) {
      return GST_VIDEO_INFO_IS_YUV(&frame_) && frame_.colorimetry.matrix == GST_VIDEO_COLOR_MATRIX_BT601 &&
             is_full_range() == source_.full_range;
    }
    return source_.space == ColorSpace::gray
               ? is_full_range()
               : source_.space == ColorSpace::rgb && GST_VIDEO_INFO_IS_RGB(&frame_);
  }

  double value(u32 c, u32 x, u32 y) const {
    const u32 out = GST_VIDEO_INFO_COMP_DEPTH(&frame_, c);
    const bool gray = source_.space == ColorSpace::gray;
    const u32 colors = gray ? 1 : source_.space == ColorSpace::cmyk ? 4 : 3;
    if (c == 3) {
      return picture_.size() == colors + 1 ? resized(code(colors, x, y), depth(colors), out, true)
                                           : largest(out);
    }
    if (!values_stand()) return codes_from_rgb(rgb(x, y), frame_)[c];
    if (gray && c > 0 && GST_VIDEO_INFO_IS_YUV(&frame_)) return std::ldexp(1, int(out) - 1);
    return resized(code(gray ? 0 : c, x, y), depth(gray ? 0 : c), out, depth(gray ? 0 : c) < 8);
  }

 private:
  bool is_full_range() const { return frame_.colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255; }
  u32 depth(u32 c) const { return source_.recipe.channels[c].depth; }

  double code(u32 c, u32 x, u32 y) const {
    const Channel& channel = source_.recipe.channels[c];
    return picture_[c].at(x / channel.step_x, y / channel.step_y) +
           (channel.is_signed ? std::ldexp(1, int(channel.depth) - 1) : 0);
  }

  Triple rgb(u32 x, u32 y) const {
    if (source_.space == ColorSpace::ycbcr) {
      const auto range = source_.full_range ? GST_VIDEO_COLOR_RANGE_0_255 : GST_VIDEO_COLOR_RANGE_16_235;
      return rgb_from_codes({code(0, x, y), code(1, x, y), code(2, x, y)}, depth(0),
                            {range, GST_VIDEO_COLOR_MATRIX_BT601});
    }
    const auto level = [&](u32 c) {
      return source_.space == ColorSpace::gray ? code(0, x, y) / largest(depth(0))
                                               : code(c, x, y) / largest(depth(c));
    };
    if (source_.space == ColorSpace::cmyk) {
      return {(1 - level(0)) * (1 - level(3)), (1 - level(1)) * (1 - level(3)),
              (1 - level(2)) * (1 - level(3))};
    }
    return source_.space == ColorSpace::xyz ? srgb_from_cinema({level(0), level(1), level(2)})
                                            : Triple{level(0), level(1), level(2)};
  }

  const Source& source_;
  const GstVideoInfo& frame_;
  Planes picture_;
};

}  // namespace

Triple rgb_from_codes(Triple codes, u32 depth, const GstVideoColorimetry& colorimetry) {
  double kr = 0;
  double kb = 0;
  const bool ycbcr = gst_video_color_matrix_get_Kr_Kb(colorimetry.matrix, &kr, &kb);
  for (int c = 0; c < 3; ++c) {
    const auto [zero, span] = zero_and_span(ycbcr && c > 0, depth, colorimetry.range);
    codes[c] = (codes[c] - zero) / span;
  }
  if (!ycbcr) return codes;
  const auto [y, cb, cr] = codes;
  const double r = y + (2 - 2 * kr) * cr;
  const double b = y + (2 - 2 * kb) * cb;
  return {r, (y - kr * r - kb * b) / (1 - kr - kb), b};
}

Triple codes_from_rgb(const Triple& rgb, const GstVideoInfo& frame) {
  double kr = 0;
  double kb = 0;
  const bool ycbcr = gst_video_color_matrix_get_Kr_Kb(frame.colorimetry.matrix, &kr, &kb);
  const double y = kr * rgb[0] + (1 - kr - kb) * rgb[1] + kb * rgb[2];
  Triple codes = ycbcr ? Triple{y, (rgb[2] - y) / (2 - 2 * kb), (rgb[0] - y) / (2 - 2 * kr)} : rgb;
  for (int c = 0; c < 3; ++c) {
    const auto [zero, span] =
        zero_and_span(ycbcr && c > 0, GST_VIDEO_INFO_COMP_DEPTH(&frame, 0), frame.colorimetry.range);
    codes[c] = zero + span * codes[c];
  }
  return codes;
}

std::pair<Planes, bool> expected_channels(const Source& source, const GstVideoInfo& frame) {
  const Model model(source, frame);
  Planes planes;
  for (u32 c = 0; c < GST_VIDEO_INFO_N_COMPONENTS(&frame); ++c) {
    const u32 step_x = 1 << frame.finfo->w_sub[c];
    const u32 step_y = 1 << frame.finfo->h_sub[c];
    Samples& plane = planes.emplace_back(
        Samples{{ceil_div<u32>(frame.width, step_x), ceil_div<u32>(frame.height, step_y)}, {}});
    for (u32 i = 0; i < plane.size.width * plane.size.height; ++i) {
      double sum = 0;
      int count = 0;
      for (u32 j = 0; j < step_x * step_y; ++j) {
        const u32 x = i % plane.size.width * step_x + j % step_x;
        const u32 y = i / plane.size.width * step_y + j / step_x;
        if (int(x) >= frame.width || int(y) >= frame.height) continue;
        sum += model.value(c, x, y);
        ++count;
      }
      plane.values.push_back(
          i32(std::nearbyint(std::clamp(sum / count, 0.0, largest(GST_VIDEO_INFO_COMP_DEPTH(&frame, c))))));
    }
  }
  return {planes, model.values_stand()};
}

}  // namespace jp2cuda::testing
