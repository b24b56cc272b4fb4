// Decoded samples, and ways to compare them.
#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "tests/support/encoder.h"

namespace jp2cuda::testing {

// Little-endian samples, `step` bytes apart. Those of under four bytes are taken as unsigned.
Samples read_samples(const u8* data, Size size, std::size_t pitch, std::size_t step, u32 bytes);

struct Difference {
  i64 peak = 0;
  double mean_square = 0;
};

// The planes have the same size.
Difference difference(const Samples& a, const Samples& b);

// The same sizes, and no value further off than the tolerance.
::testing::AssertionResult matches(const Planes& actual, const Planes& expected, i64 tolerance = 0);

// What two right decoders may differ by: nothing for 5/3, and float rounding for 9/7.
i64 rounding_tolerance(const Header& header);

// What a region of the picture has of each plane. `whole` was decoded with the same `reduce`.
Planes crop(const Planes& whole, const Header& header, const Selection& selection);

}  // namespace jp2cuda::testing
