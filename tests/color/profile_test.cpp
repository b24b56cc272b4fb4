// ICC profiles, against Little CMS's own conversion to sRGB.
#include <lcms2.h>

#include <algorithm>
#include <cmath>

#include "tests/color/shown.h"
#include "tests/support/data_files.h"
#include "tests/support/profiles.h"

namespace jp2cuda::testing {
namespace {

using Handle = std::shared_ptr<void>;

class Profiles : public ShownTest {
 protected:
  ::testing::AssertionResult matches_lcms(const Data& file, double peak) {
    const Image image = value_of(Image::open(file));
    const Bytes bytes = image.header().icc_profile;
    const Handle profile(cmsOpenProfileFromMem(bytes.data(), u32(bytes.size())), cmsCloseProfile);
    const Handle srgb(cmsCreate_sRGBProfile(), cmsCloseProfile);
    const Handle judge(
        cmsCreateTransform(profile.get(), cmsFormatterForColorspaceOfProfile(profile.get(), 2, false),
                           srgb.get(), TYPE_RGB_16, INTENT_PERCEPTUAL, cmsFLAGS_NOOPTIMIZE),
        cmsDeleteTransform);
    const double largest = std::ldexp(1, int(image.header().channels[0].depth)) - 1;
    const auto model = [&](const std::vector<double>& codes) {
      u16 in[4];
      u16 out[3];
      std::ranges::transform(codes, in,
                             [&](double code) { return u16(std::lround(code / largest * 65535)); });
      cmsDoTransform(judge.get(), in, out, 1);
      return Values{out[0] / 65535.0, out[1] / 65535.0, out[2] / 65535.0};
    };
    return follows(show(file), decode(file).planes, model, peak);
  }

  // The picture is then shown as if it had none.
  void expect_ignored(const Data& profile, const std::string& reason) {
    const Planes codes = random_codes(3, 16);
    EXPECT_TRUE(matches(show(file_of(codes, 16, profile_box(profile))), codes));
    EXPECT_EQ(transform.warning(), "the ICC profile is ignored: " + reason);
    EXPECT_FALSE(transform.has_own_colors());
  }
};

TEST_P(Profiles, CurvesAndAMatrixMatchLittleCms) {
  EXPECT_TRUE(matches_lcms(file_of(random_codes(3, 12), 12, profile_box(matrix_profile())), 0.1));
  cmsToneCurve* curve = cmsBuildGamma(nullptr, 1.5);
  EXPECT_TRUE(matches_lcms(
      file_of(random_codes(1, 8), 8, profile_box(saved(cmsCreateGrayProfile(cmsD50_xyY(), curve)))), 0.1));
  cmsFreeToneCurve(curve);
}

TEST_P(Profiles, SampledTablesMatchLittleCms) {
  EXPECT_TRUE(matches_lcms(file_of(random_codes(3, 8), 8, profile_box(table_profile(false))), 5));
  EXPECT_TRUE(matches_lcms(file_of(random_codes(4, 8), 8, profile_box(table_profile(true))), 5));
}

TEST_P(Profiles, TablesOfXyzMatchLittleCms) {
  EXPECT_TRUE(matches_lcms(file_of(random_codes(3, 8), 8, profile_box(xyz_table_profile(false))), 5));
  EXPECT_TRUE(matches_lcms(file_of(random_codes(4, 8), 8, profile_box(xyz_table_profile(true))), 5));
}

TEST_P(Profiles, AProfileOfSrgbChangesNothing) {
  const Planes codes = random_codes(3, 16);
  EXPECT_TRUE(matches(show(file_of(codes, 16, profile_box(saved(cmsCreate_sRGBProfile())))), codes));
  EXPECT_TRUE(transform.is_identity());
  EXPECT_EQ(transform.warning(), "");
}

TEST_P(Profiles, TablesAreMadeOnceForEachProfile) {
  Data profile = matrix_profile();
  show(file_of(random_codes(3, 8), 8, profile_box(profile)));
  const ColorTransform first = transform;
  show(file_of(random_codes(3, 8), 8, profile_box(profile) + box("free", {})));
  EXPECT_EQ(transform.stage(), first.stage());
  profile.back() ^= 1;
  show(file_of(random_codes(3, 8), 8, profile_box(profile)));
  EXPECT_NE(transform.stage(), first.stage());
}

TEST_P(Profiles, TheFirstBoxCountsUnlessItsProfileIsBroken) {
  const Planes codes = random_codes(3, 16);
  EXPECT_TRUE(matches(show(file_of(codes, 16, colr(16) + profile_box(matrix_profile()))), codes));
  EXPECT_TRUE(matches_lcms(file_of(codes, 16, profile_box(matrix_profile()) + colr(21)), 0.1));
  EXPECT_TRUE(matches(show(file_of(codes, 16, profile_box(first_bytes(matrix_profile(), 140)) + colr(21))),
                      show(file_of(codes, 16, colr(21)))));
  EXPECT_TRUE(matches(
      show(file_of(codes, 16, profile_box(matrix_profile())), {}, {.forced = ColorSpace::rgb}), codes));
}

TEST_P(Profiles, ABadProfileCostsAWarning) {
  expect_ignored(noise(500, 1), "it is broken");
  expect_ignored(first_bytes(matrix_profile(), 300), "it is broken");
  expect_ignored(table_profile(true), "it does not fit the picture's channels");
  expect_ignored(matrix_profile() + Data(16 << 20), "it is too large");
  expect_ignored(saved(cmsCreateInkLimitingDeviceLink(cmsSigCmykData, 300)),
                 "it does not describe a picture's colours");
}

TEST_P(Profiles, ADamagedProfileIsUsedOrIgnored) {
  std::mt19937 random(5);
  const Planes codes = random_codes(3, 8);
  const Data sound[] = {matrix_profile(), table_profile(false)};
  u32 ignored = 0;
  for (u32 round = 0; round < 40; ++round) {
    Data profile = sound[round % 8 == 0];
    for (int i = 0; i < 6; ++i) profile[pick(random, 128, 560)] = u8(random());
    show(file_of(codes, 8, profile_box(profile)));
    EXPECT_EQ(transform.has_own_colors(), transform.warning().empty());
    ignored += !transform.has_own_colors();
  }
  EXPECT_GT(ignored, 0U);
  EXPECT_LT(ignored, 40U);
}

ON_ALL_BACKENDS(Profiles);

class ProfileFiles : public Profiles {
 protected:
  void SetUp() override {
    Profiles::SetUp();
    if (!IsSkipped()) require_data();
  }
};

TEST_P(ProfileFiles, MatchLittleCms) {
  for (const char* name : {"conformance/jp2/file5.jp2", "conformance/jp2/file7.jp2",
                           "conformance/jp2/file8.jp2", "real/archive/balloon_photoshop_icc.jpf"}) {
    EXPECT_TRUE(matches_lcms(read_file(data_path(name)), 2)) << name;
    EXPECT_TRUE(transform.has_own_colors()) << name;
  }
}

ON_BACKENDS(ProfileFiles, Backend::cpu, Backend::cuda);

}  // namespace
}  // namespace jp2cuda::testing
