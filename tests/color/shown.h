// Decodes made-up pictures with managed colour, for tests that judge the result by their own arithmetic.
#pragma once

#include <functional>

#include "tests/support/backends.h"
#include "tests/support/edit.h"

namespace jp2cuda::testing {

using Values = std::array<double, 3>;

class ShownTest : public BackendTest {
 protected:
  // Random codes, after every corner of their range.
  static Planes random_codes(u32 channels, u32 depth) {
    std::mt19937 random(channels + depth);
    const u32 largest = (1U << depth) - 1;
    Planes planes(channels, {{37, 23}});
    for (u32 c = 0; c < channels; ++c) {
      for (u32 i = 0; i < 37 * 23; ++i) {
        const u32 code = i >> channels ? pick(random, 0, largest) : (i >> c) % 2 * largest;
        planes[c].values.push_back(i32(code));
      }
    }
    return planes;
  }

  static Data file_of(const Planes& planes, u32 depth, const Data& boxes) {
    return jp2_file(
        encode({.size = planes[0].size, .channels = std::vector(planes.size(), Channel{depth}), .ht = true},
               planes),
        boxes);
  }

  // Red, green and blue in 16 bits. It leaves its transform in `transform`.
  Planes show(const Data& file, const ColorRequest& request = {}, const ColorOptions& options = {}) {
    const Image image = value_of(Image::open(file));
    const Appearance appearance = value_of(image.appearance(options));
    transform = value_of(manager.transform(image, appearance, request));
    const HostPlanes out(value_of(image.extent()), PictureLayout{PixelFormat::gbr_16le, appearance});
    EXPECT_EQ(decoder().submit({image, {}, out.destination}, transform).message, "");
    EXPECT_EQ(decoder().receive().value().status.message, "");
    const Planes planes = out.channels(2);
    return {planes[2], planes[0], planes[1]};
  }

  // The tolerances are in steps of 8 bits. `model` takes a pixel's codes, and gives values of 0 to 1.
  static ::testing::AssertionResult follows(const Planes& shown, const Planes& codes,
                                            const std::function<Values(const std::vector<double>&)>& model,
                                            double peak, double mean = 1) {
    double sum = 0;
    const std::size_t pixels = codes[0].values.size();
    for (std::size_t i = 0; i < pixels; ++i) {
      std::vector<double> pixel;
      for (const Samples& plane : codes) pixel.push_back(plane.values[i]);
      const Values expected = model(pixel);
      for (int c = 0; c < 3; ++c) {
        const double error = 255 * std::abs(shown[c].values[i] / 65535.0 - std::clamp(expected[c], 0.0, 1.0));
        if (!(error <= peak)) {
          return ::testing::AssertionFailure()
                 << "channel " << c << " of " << ::testing::PrintToString(pixel) << " is off by " << error;
        }
        sum += error;
      }
    }
    if (sum / double(3 * pixels) <= mean) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << "the mean error is " << sum / double(3 * pixels);
  }

  ColorManager manager;
  ColorTransform transform;
};

}  // namespace jp2cuda::testing
