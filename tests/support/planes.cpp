#include "tests/support/planes.h"

namespace jp2cuda::testing {

Samples read_samples(const u8* data, Size size, std::size_t pitch, std::size_t step, u32 bytes) {
  Samples samples{size, std::vector<i32>(std::size_t(size.width) * size.height)};
  i32* out = samples.values.data();
  for (std::size_t y = 0; y < size.height; ++y) {
    for (std::size_t x = 0; x < size.width; ++x) {
      const u8* at = data + y * pitch + x * step;
      *out++ = at[0] | (bytes > 1 ? at[1] << 8 : 0) | (bytes > 2 ? (at[2] << 16) | (at[3] << 24) : 0);
    }
  }
  return samples;
}

Difference difference(const Samples& a, const Samples& b) {
  Difference result;
  for (std::size_t i = 0; i < a.values.size(); ++i) {
    const i64 error = std::abs(i64(a.values[i]) - b.values[i]);
    result.peak = std::max(result.peak, error);
    result.mean_square += double(error) * double(error) / double(a.values.size());
  }
  return result;
}

::testing::AssertionResult matches(const Planes& actual, const Planes& expected, i64 tolerance) {
  if (actual.size() != expected.size()) {
    return ::testing::AssertionFailure() << actual.size() << " planes, not " << expected.size();
  }
  for (std::size_t p = 0; p < actual.size(); ++p) {
    const Samples& a = actual[p];
    const Samples& e = expected[p];
    if (a.size != e.size) {
      return ::testing::AssertionFailure() << "plane " << p << " is " << a.size.width << 'x' << a.size.height
                                           << ", not " << e.size.width << 'x' << e.size.height;
    }
    for (std::size_t i = 0; i < a.values.size(); ++i) {
      if (std::abs(i64(a.values[i]) - e.values[i]) <= tolerance) continue;
      return ::testing::AssertionFailure() << "plane " << p << " has " << a.values[i] << " at ("
                                           << i % a.size.width << ", " << i / a.size.width << "), not "
                                           << e.values[i] << "; the peak error is " << difference(a, e).peak;
    }
  }
  return ::testing::AssertionSuccess();
}

i64 rounding_tolerance(const Header& header) {
  if (header.reversible) return 0;
  return std::any_of(header.channels.begin(), header.channels.end(),
                     [](const Channel& c) { return c.depth > 14; })
             ? 4
             : 1;
}

Planes crop(const Planes& whole, const Header& header, const Selection& selection) {
  const Rect region = selection.region.value();
  Planes cropped;
  for (std::size_t p = 0; p < whole.size(); ++p) {
    const auto index = [&](u64 origin, u64 pixel, u64 step) {
      return u32(ceil_div(origin + pixel, step << selection.reduce) -
                 ceil_div(origin, step << selection.reduce));
    };
    const auto column = [&](u32 x) { return index(header.origin_x, x, header.channels[p].step_x); };
    const auto row = [&](u32 y) { return index(header.origin_y, y, header.channels[p].step_y); };
    Samples& out = cropped.emplace_back();
    out.size = {column(region.x + region.width) - column(region.x),
                row(region.y + region.height) - row(region.y)};
    for (u32 y = 0; y < out.size.height; ++y) {
      for (u32 x = 0; x < out.size.width; ++x) {
        out.values.push_back(whole[p].at(column(region.x) + x, row(region.y) + y));
      }
    }
  }
  return cropped;
}

}  // namespace jp2cuda::testing
