// Edit rates, sample rates and aspect ratios.
#pragma once

#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>
#include <ostream>

#include "kernels/types.h"

namespace jp2cuda::media {

// In its lowest terms, which are positive and fit an int.
struct Ratio {
  u32 numerator = 1;
  u32 denominator = 1;

  static std::optional<Ratio> of(u64 numerator, u64 denominator) {
    if (numerator == 0 || denominator == 0) return std::nullopt;
    const u64 common = std::gcd(numerator, denominator);
    if (std::max(numerator, denominator) / common > u64(std::numeric_limits<int>::max())) return std::nullopt;
    return Ratio{u32(numerator / common), u32(denominator / common)};
  }

  double value() const { return double(numerator) / denominator; }
  bool operator==(const Ratio&) const = default;
};

inline std::ostream& operator<<(std::ostream& out, const Ratio& ratio) {
  return out << ratio.numerator << '/' << ratio.denominator;
}

// How many units at the rate `to` last as long as `count` at the rate `from`, to the nearest.
inline u64 rescale(u64 count, Ratio from, Ratio to) {
  __extension__ using Wide = unsigned __int128;
  const Wide divisor = Wide(from.numerator) * to.denominator;
  const Wide units = (Wide(count) * from.denominator * to.numerator + divisor / 2) / divisor;
  return u64(std::min<Wide>(units, std::numeric_limits<u64>::max()));
}

}  // namespace jp2cuda::media
