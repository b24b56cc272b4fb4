// The primaries, curves and matrices that the standards name.
#pragma once

#include "core/color/affine_map.h"
#include "jp2cuda/color.h"

namespace jp2cuda {

using Primaries = Colorimetry::Primaries;
using Transfer = Colorimetry::Transfer;

// Of CIE 1931.
struct Chromaticity {
  double x;
  double y;

  Triple xyz() const { return {x / y, 1, (1 - x - y) / y}; }
  bool operator==(const Chromaticity&) const = default;
};

constexpr Chromaticity kD65{0.3127, 0.3290};
constexpr Chromaticity kD50{0.3457, 0.3585};
constexpr Chromaticity kDciWhite{0.314, 0.351};
constexpr Chromaticity kIlluminantC{0.310, 0.316};

struct Gamut {
  std::array<Chromaticity, 3> primaries;
  Chromaticity white;

  // White has a luminance of 1.
  AffineMap to_xyz() const;
};

// Throws Code::unsupported if they are unknown. XYZ has none.
std::optional<Gamut> gamut_of(Primaries primaries);

// From XYZ under one white to XYZ under another, by the Bradford transform.
AffineMap adaptation(const Triple& from, const Triple& to);

// Light runs from 0 to 1, as the signal does.
struct TransferCurve {
  double (*to_light)(double signal);
  double (*from_light)(double light);
  double luminance;  // in cd/m2, of a light of 1
  double white;      // in cd/m2; 0 for HDR
};

constexpr double kSdrWhite = 100;  // BT.2035
constexpr double kUsualMasteringPeak = 1000;
constexpr double kHlgGamma = 1.2;  // of its OOTF, on a display of 1000 cd/m2

// Throws Code::unsupported if it is unknown. HLG's light is the scene's, before the OOTF.
TransferCurve curve_of(Transfer transfer);

// The same for code points that differ only in name.
Colorimetry canonical(const Colorimetry& colorimetry);

// The EETF of BT.2390, in cd/m2: it rolls off what lies between a knee and `peak`, to end at `white`.
double tone_map(double luminance, double peak, double white);

// Luma runs from 0 to 1, and chroma from -0.5 to 0.5.
AffineMap ycbcr_to_rgb(YcbcrCoding::Matrix matrix);
AffineMap rgb_to_ycbcr(YcbcrCoding::Matrix matrix);

}  // namespace jp2cuda
