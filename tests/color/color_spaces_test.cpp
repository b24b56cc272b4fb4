// Colour spaces with a name, against the standards' own matrices and curves in double precision.
#include <cmath>

#include "tests/color/shown.h"

namespace jp2cuda::testing {
namespace {

using Primaries = Colorimetry::Primaries;
using Transfer = Colorimetry::Transfer;
using Matrix = std::array<Values, 3>;
using Pixel = const std::vector<double>&;

Values operator*(const Matrix& m, const Values& v) {
  const auto dot = [&](const Values& row) { return row[0] * v[0] + row[1] * v[1] + row[2] * v[2]; };
  return {dot(m[0]), dot(m[1]), dot(m[2])};
}

template <class Function>
Values each(const Values& v, Function function) {
  return {function(v[0]), function(v[1]), function(v[2])};
}

Values fractions(Pixel codes, double largest) {
  return {codes[0] / largest, codes[1] / largest, codes[2] / largest};
}

constexpr Matrix kXyzToSrgb{{{3.2404542, -1.5371385, -0.4985314},
                             {-0.9692660, 1.8760108, 0.0415560},
                             {0.0556434, -0.2040259, 1.0572252}}};
constexpr Matrix kD50ToSrgb{{{3.1338561, -1.6168667, -0.4906146},
                             {-0.9787684, 1.9161415, 0.0334540},
                             {0.0719453, -0.2289914, 1.4052427}}};
constexpr Matrix kRommToD50{
    {{0.7976749, 0.1351917, 0.0313534}, {0.2880402, 0.7118741, 0.0000857}, {0, 0, 0.82521}}};
constexpr Matrix kXyzToDciP3{{{2.7253940, -1.0180030, -0.4401632},
                              {-0.7951680, 1.6897321, 0.0226472},
                              {0.0412419, -0.0876390, 1.1009294}}};
constexpr Matrix k709To2020{{{0.6274039, 0.3292830, 0.0433131},
                             {0.0690973, 0.9195404, 0.0113623},
                             {0.0163914, 0.0880133, 0.8955953}}};
constexpr Matrix k2020To709{{{1.6604910, -0.5876411, -0.0728499},
                             {-0.1245505, 1.1328999, -0.0083494},
                             {-0.0181508, -0.1005789, 1.1187297}}};
constexpr Matrix kSyccToRgb{{{1, 0, 1.402}, {1, -0.344136, -0.714136}, {1, 1.772, 0}}};

constexpr Colorimetry kBt709{Primaries::bt709, Transfer::bt709};
constexpr Colorimetry kPq{Primaries::bt2020, Transfer::pq};
constexpr Colorimetry kHlg{Primaries::bt2020, Transfer::hlg};

double srgb_signal(double light) {
  return light <= 0.0031308 ? 12.92 * light : 1.055 * std::pow(light, 1 / 2.4) - 0.055;
}
double cinema_light(double signal) { return std::pow(signal, 2.6) * 52.37 / 48; }

double pq_signal(double nits) {
  const double y = std::pow(std::max(nits, 0.0) / 10000, 0.1593017578125);
  return std::pow((0.8359375 + 18.8515625 * y) / (1 + 18.6875 * y), 78.84375);
}

double pq_nits(double signal) {
  const double e = std::pow(signal, 1 / 78.84375);
  return 10000 * std::pow(std::max(e - 0.8359375, 0.0) / (18.8515625 - 18.6875 * e), 1 / 0.1593017578125);
}

Values hlg_nits(const Values& signal) {
  const Values scene = each(signal, [](double e) {
    return e <= 0.5 ? e * e / 3 : (std::exp((e - 0.55991073) / 0.17883277) + 0.28466892) / 12;
  });
  const double gain = 1000 * std::pow(0.2627 * scene[0] + 0.6780 * scene[1] + 0.0593 * scene[2], 0.2);
  return each(scene, [&](double e) { return gain * e; });
}

// BT.2390's EETF on the largest of red, green and blue, for a display of 100 cd/m2.
Values tone_mapped(const Values& nits, double peak) {
  const double largest = std::max({nits[0], nits[1], nits[2], 1e-9});
  const double top = pq_signal(100) / pq_signal(peak);
  const double knee = 1.5 * top - 0.5;
  double e = std::min(pq_signal(largest) / pq_signal(peak), 1.0);
  if (const double t = (e - knee) / (1 - knee); t > 0) {
    e = (1 + 2 * t) * (1 - t) * (1 - t) * knee + t * (1 - t) * (1 - t) * (1 - knee) +
        t * t * (3 - 2 * t) * top;
  }
  return each(nits, [&](double v) { return v * pq_nits(e * pq_signal(peak)) / largest / 100; });
}

Values lab_to_srgb(double l, double a, double b) {
  const double y = (l + 16) / 116;
  const Values xyz = each({y + a / 500, y, y - b / 200},
                          [](double f) { return f > 6.0 / 29 ? f * f * f : (116 * f - 16) * 27 / 24389; });
  return each(kD50ToSrgb * Values{0.96422 * xyz[0], xyz[1], 0.82521 * xyz[2]}, srgb_signal);
}

class ColorSpaces : public ShownTest {
 protected:
  template <class Model>
  ::testing::AssertionResult gives(const Data& boxes, u32 channels, u32 depth, double tolerance, Model model,
                                   const ColorRequest& request = {}, const ColorOptions& options = {}) {
    const Planes codes = random_codes(channels, depth);
    return follows(show(file_of(codes, depth, boxes), request, options), codes, model, tolerance);
  }

  // For 12-bit video. The model takes its signal.
  template <class Model>
  ::testing::AssertionResult converts(const ColorRequest& request, Model model) {
    const bool xyz = request.source.value().primaries == Primaries::xyz;
    return gives({}, 3, 12, 0.1, [&](Pixel codes) { return model(fractions(codes, 4095)); }, request,
                 {.forced = xyz ? ColorSpace::xyz : ColorSpace::rgb});
  }
};

TEST_P(ColorSpaces, InksAndBilevelAreTurnedRound) {
  EXPECT_TRUE(gives(colr(0), 1, 1, 0, [](Pixel c) { return Values{1 - c[0], 1 - c[0], 1 - c[0]}; }));
  EXPECT_TRUE(gives(colr(15), 1, 1, 0, [](Pixel c) { return Values{c[0], c[0], c[0]}; }));
  EXPECT_TRUE(gives(colr(11), 3, 8, 0.01,
                    [](Pixel c) { return each(fractions(c, 255), [](double v) { return 1 - v; }); }));
  EXPECT_TRUE(gives(colr(12), 4, 8, 0.01, [](Pixel c) {
    return each(fractions(c, 255), [&](double v) { return (1 - v) * (1 - c[3] / 255); });
  }));
  EXPECT_TRUE(gives(colr(13), 4, 8, 0.01, [](Pixel c) {
    return each(kSyccToRgb * Values{c[0], c[1] - 128, c[2] - 128},
                [&](double v) { return std::clamp(v / 255, 0.0, 1.0) * (1 - c[3] / 255); });
  }));
}

// The published matrices for D50 take its white to other places than we do, which tells at the gamut's edge.
TEST_P(ColorSpaces, LabAndRommAreAdaptedFromD50) {
  EXPECT_TRUE(gives(colr(14), 3, 8, 1.5, [](Pixel c) {
    return lab_to_srgb(c[0] * 100 / 255, (c[1] - 128) * 170 / 255, (c[2] - 96) * 200 / 255);
  }));
  const Data ranges = number(100, 4) + number(0, 4) + number(255, 4) + number(32768, 4) + number(200, 4) +
                      number(30000, 4) + number(0x443530, 4);
  EXPECT_TRUE(gives(box("colr", Data{1, 0, 0} + number(14, 4) + ranges), 3, 16, 1.5, [](Pixel c) {
    return lab_to_srgb(c[0] * 100 / 65535, (c[1] - 32768) * 255 / 65535, (c[2] - 30000) * 200 / 65535);
  }));
  EXPECT_TRUE(gives(colr(21), 3, 16, 1.5, [](Pixel c) {
    const Values light =
        each(fractions(c, 65535), [](double v) { return v < 1.0 / 32 ? v / 16 : std::pow(v, 1.8); });
    return each(kD50ToSrgb * (kRommToD50 * light), srgb_signal);
  }));
  EXPECT_TRUE(transform.has_own_colors());
}

TEST_P(ColorSpaces, ExtendedSrgbKeepsWhatAWiderTargetCanShow) {
  const auto signal = [](Pixel c) {
    return each(fractions(c, 510), [](double v) { return v - 384.0 / 510; });
  };
  EXPECT_TRUE(gives(colr(20), 3, 10, 0.1, signal));
  EXPECT_TRUE(gives(colr(24), 3, 8, 0.1, [](Pixel c) {
    return kSyccToRgb * Values{c[0] / 255, (c[1] - 128) / 127.5, (c[2] - 128) / 127.5};
  }));
  const auto light = [](double v) {
    return std::abs(v) <= 0.04045 ? v / 12.92
                                  : std::copysign(std::pow((std::abs(v) + 0.055) / 1.055, 2.4), v);
  };
  EXPECT_TRUE(gives(colr(20), 3, 10, 0.1, [&](Pixel c) { return k709To2020 * each(signal(c), light); },
                    {.target = {Primaries::bt2020, Transfer::linear}}));
}

TEST_P(ColorSpaces, CinemaKeepsItsWhiteUnlessItIsAdapted) {
  const Colorimetry cinema{Primaries::xyz, Transfer::cinema};
  EXPECT_TRUE(converts(
      {cinema}, [](const Values& v) { return each(kXyzToSrgb * each(v, cinema_light), srgb_signal); }));
  EXPECT_TRUE(converts({cinema, {Primaries::dci_p3, Transfer::linear}},
                       [](const Values& v) { return kXyzToDciP3 * each(v, cinema_light); }));

  const Data dci_white = file_of({{{1, 1}, {3794}}, {{1, 1}, {3960}}, {{1, 1}, {3890}}}, 12, {});
  const auto shown = [&](const ColorRequest& request) {
    const Planes planes = show(dci_white, request, {.forced = ColorSpace::xyz});
    return each({0, 1, 2}, [&](double c) { return std::round(planes[std::size_t(c)].values[0] / 257.0); });
  };
  EXPECT_EQ(shown({}), (Values{242, 255, 238}));
  EXPECT_EQ(shown({.adapt_cinema_white = true}), (Values{255, 255, 255}));
  const double nits48 = std::round(255 * pq_signal(48));
  EXPECT_EQ(shown({.target = kPq, .adapt_cinema_white = true}), (Values{nits48, nits48, nits48}));
}

TEST_P(ColorSpaces, VideoKeepsItsLuminanceInHdr) {
  EXPECT_TRUE(converts({kBt709, kPq}, [](const Values& v) {
    return each(k709To2020 * each(v, [](double e) { return 100 * std::pow(e, 2.4); }), pq_signal);
  }));
  EXPECT_TRUE(converts({kHlg, kPq}, [](const Values& v) { return each(hlg_nits(v), pq_signal); }));

  const Planes codes = random_codes(3, 12);
  const Planes as_pq = show(file_of(codes, 12, {}), {kHlg, kPq});
  EXPECT_TRUE(follows(
      show(file_of(as_pq, 16, {}), {kPq, kHlg}), codes, [](Pixel c) { return fractions(c, 4095); }, 0.1));
}

TEST_P(ColorSpaces, HdrIsToneMappedByItsPeak) {
  const auto model = [](auto nits, double peak) {
    return [=](const Values& v) { return each(tone_mapped(k2020To709 * nits(v), peak), srgb_signal); };
  };
  const auto pq = [](const Values& v) { return each(v, pq_nits); };
  EXPECT_TRUE(converts({kPq}, model(pq, 1000)));
  EXPECT_TRUE(converts({.source = kPq, .mastering_peak = 4000}, model(pq, 4000)));
  EXPECT_TRUE(converts({kHlg}, model(hlg_nits, 1000)));
}

TEST_P(ColorSpaces, PremultipliedOpacityIsDividedOut) {
  const auto definition = [](u32 channel, u32 type, u32 color) {
    return number(channel, 2) + number(type, 2) + number(color, 2);
  };
  const Data cdef = box("cdef", number(2, 2) + definition(0, 0, 1) + definition(1, 2, 0));
  const auto straight = [](Pixel c) { return each({}, [&](double) { return c[1] > 0 ? c[0] / c[1] : 0; }); };
  EXPECT_TRUE(gives(colr(17) + cdef, 2, 8, 0.01, straight));
  EXPECT_TRUE(gives(colr(17) + cdef, 2, 8, 0.01, straight, {.convert = false}));
}

TEST_P(ColorSpaces, OnlyWhatDiffersIsConvertedAndTheUnknownIsNamed) {
  const Data file = file_of(random_codes(3, 8), 8, colr(16));
  const Image image = value_of(Image::open(file));
  const auto made = [&](const ColorRequest& request) {
    return manager.transform(image, value_of(image.appearance()), request);
  };
  const Colorimetry logarithmic{Primaries::bt709, Transfer(9)};
  EXPECT_TRUE(value_of(made({})).is_identity());
  EXPECT_TRUE(value_of(made({Colorimetry{Primaries::bt709, Transfer::bt2020_10}, kBt709})).is_identity());
  EXPECT_TRUE(value_of(made({logarithmic, logarithmic})).is_identity());
  EXPECT_TRUE(value_of(made({.source = kPq, .convert = false})).is_identity());
  EXPECT_TRUE(is_refused(made({logarithmic}).status(), Code::unsupported, "transfer with the code point 9"));
  EXPECT_TRUE(is_refused(made({.target = {Primaries(3)}}).status(), Code::unsupported, "primaries"));

  show(file_of(random_codes(3, 8), 8, colr(19)));
  EXPECT_NE(transform.warning().find("CIEJab"), std::string::npos);
  show(file_of(random_codes(1, 8), 8, colr(14)));
  EXPECT_NE(transform.warning().find("does not fit"), std::string::npos);
  EXPECT_TRUE(transform.is_identity());
}

TEST_P(ColorSpaces, PicturesOfOneBatchKeepTheirOwnTables) {
  const std::vector<Data> files = {file_of(random_codes(3, 8), 8, colr(14)),
                                   file_of(random_codes(3, 8), 8, colr(21))};
  const std::vector<Planes> alone = {show(files[0]), show(files[1])};
  std::vector<HostPlanes> outs;
  for (u32 i = 0; i < 12; ++i) {
    const Image image = value_of(Image::open(files[i % 2]));
    const Appearance appearance = value_of(image.appearance());
    outs.emplace_back(value_of(image.extent()), PictureLayout{PixelFormat::gbr_16le, appearance});
    ASSERT_TRUE(decoder()
                    .submit({image, {}, outs[i].destination}, value_of(manager.transform(image, appearance)))
                    .ok());
  }
  for (u32 i = 0; i < 12; ++i) {
    ASSERT_TRUE(decoder().receive().value().status.ok());
    EXPECT_TRUE(matches({outs[i].channels(2)[0]}, {alone[i % 2][1]})) << i;
  }
}

ON_ALL_BACKENDS(ColorSpaces);

}  // namespace
}  // namespace jp2cuda::testing
