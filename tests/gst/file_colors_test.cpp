// Files that say what their colours are: ICC profiles, and the reported pictures.
#include <cmath>

#include "tests/gst/element_test.h"
#include "tests/support/little_cms.h"

namespace jp2cuda::testing {
namespace {

class FileColors : public ElementTest {
 protected:
  static Played play_data(const std::string& file, const std::string& rest) {
    return play("filesrc blocksize=1000000 location=" + data_path(file).string() + " ! " + rest + kSink);
  }
};

TEST_P(FileColors, EveryReportedPictureIsShownAsItShouldBe) {
  require_data();
  if (IsSkipped() || HasFatalFailure()) return;
  const std::map<std::string, std::string> decoders = {
      {"ybr_full_444.j2k", "jp2cudadec color-space=ycbcr"},
      {"ffmpeg_bt709.mov", "qtdemux ! jp2cudadec"},
      {"ffmpeg_bt709.mxf", "mxfdemux ! jp2cudadec matrix=bt709"}};
  std::size_t compared = 0;
  for (Row row : read_table(data_path("reported/manifest.tsv"))) {
    const std::string& name = row["file"];
    if (row["shown"].empty()) continue;
    SCOPED_TRACE(name);
    const Planes shown = read_png(data_path("reported/" + row["shown"]), true);
    const std::string decoder = decoders.contains(name) ? decoders.at(name) : "jp2cudadec";
    // A parser must not keep the boxes from the decoder.
    for (const char* parser : {"", "jp2cudaparse ! image/x-jpc ! "}) {
      if (*parser && name.starts_with("ffmpeg")) continue;
      const Played played = play_data("reported/" + name, parser + decoder + " ! video/x-raw,format=RGBA");
      EXPECT_TRUE(shows(played, std::vector(std::max<std::size_t>(played.frames.size(), 1), shown), 1))
          << parser;
      EXPECT_EQ(played.warnings_with("3 of the 4 components"), name.starts_with("rgbi") ? 1U : 0U);
    }
    ++compared;
  }
  EXPECT_EQ(compared, 29U);
}

TEST_P(FileColors, OthersProfilesMatchLittleCms) {
  require_data();
  if (IsSkipped() || HasFatalFailure()) return;
  for (const auto& [name, reduce] : {std::pair("conformance/jp2/file5.jp2", 3U),
                                     {"conformance/jp2/file7.jp2", 3},
                                     {"conformance/jp2/file8.jp2", 3},
                                     {"real/archive/balloon_photoshop_icc.jpf", 5}}) {
    const Data file = read_file(data_path(name));
    const Image image = value_of(Image::open(file));
    const Planes expected = shown_by_little_cms(image.header().icc_profile,
                                                decode_with_reference(file, {.reduce = reduce}).value(),
                                                image.header().channels[0].depth);
    const Played played =
        play_data(name, "jp2cudadec reduce=" + std::to_string(reduce) + " ! video/x-raw,format=RGB");
    EXPECT_TRUE(shows(played, {expected}, 2)) << name;
    EXPECT_EQ(colorimetry_of(played), "sRGB");
  }
}

TEST_P(FileColors, HalfFloatsAreLinearLight) {
  require_data();
  if (IsSkipped() || HasFatalFailure()) return;
  Planes expected;
  for (const std::string channel : {"0", "1", "2"}) {
    for (i32& value :
         expected.emplace_back(read_pgx(data_path("reported/ht_exr_half_nlt_" + channel + ".pgx"))).values) {
      const int exponent = value >> 10;
      const double light =
          value < 0 ? 0 : std::ldexp(value % 1024 + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
      value = i32(std::lround(
          255 * gst_video_transfer_function_encode(GST_VIDEO_TRANSFER_SRGB, std::min(light, 1.0))));
    }
  }
  const std::string file = "reported/ht_exr_half_nlt.j2c";
  EXPECT_TRUE(shows(play_data(file, "jp2cudadec ! video/x-raw,format=RGB,colorimetry=sRGB"), {expected}, 1));
  EXPECT_EQ(colorimetry_of(play_data(file, "jp2cudadec color-management=false")), "1:1:0:0");
}

TEST_P(FileColors, EachFrameHasItsOwnProfile) {
  std::vector<Data> files;
  std::vector<Planes> expected;
  for (const Data& profile : {rgb_profile(1.8), rgb_profile(2.6), Data(), rgb_profile(1.8)}) {
    files.push_back(jp2_file(encode({}), profile.empty() ? colr(16) : profile_box(profile)));
    expected.push_back(profile.empty() ? picture_of({}) : shown_by_little_cms(profile, picture_of({})));
  }
  EXPECT_TRUE(shows(play_buffers(files), expected, 1));
  const Played unmanaged = play_buffers(files, "color-management=false");
  ASSERT_TRUE(shows(unmanaged, std::vector(4, picture_of({}))));
  for (const int i : {0, 1, 2, 3}) {
    EXPECT_EQ(unmanaged.frames[i].info.colorimetry.transfer,
              i == 2 ? GST_VIDEO_TRANSFER_SRGB : GST_VIDEO_TRANSFER_UNKNOWN);
  }
}

TEST_P(FileColors, ManagementCanBeTurnedOffWhilePlaying) {
  const Data profile = rgb_profile(1.8);
  const Data file = jp2_file(encode({}), profile_box(profile));
  const auto pipeline = make_driven();
  chain(*pipeline, new_buffer(file, 0));
  pipeline->set("dec", "color-management", "false");
  chain(*pipeline, new_buffer(file, kFrameTime));
  EXPECT_TRUE(
      shows(end_driven(*pipeline), {shown_by_little_cms(profile, picture_of({})), picture_of({})}, 1));
}

TEST_P(FileColors, AProfileServesOnlyTheBandsThatItDescribes) {
  const Data profile = rgb_profile(1.8);
  const Recipe recipe{.channels = std::vector<Channel>(4, {8})};
  const Data file = jp2_file(encode(recipe), profile_box(profile));
  const Planes all = picture_of(recipe);
  Planes with_alpha = shown_by_little_cms(profile, {all[0], all[1], all[2]});
  with_alpha.push_back(all[3]);
  EXPECT_TRUE(shows(play_buffers({file}, "components=<0,1,2,3>"), {with_alpha}, 1));
  EXPECT_TRUE(shows(play_buffers({file}, "components=<3,0,1>"), {{all[3], all[0], all[1]}}));
  EXPECT_TRUE(shows(play_buffers({file}, "color-space=rgb"), {{all[0], all[1], all[2]}}));
}

TEST_P(FileColors, WhatCannotBeAppliedIsWarnedOfOnce) {
  for (const auto& [color, cause] :
       {std::pair(profile_box(first_bytes(rgb_profile(1.8), 200)), "ICC profile is ignored"),
        {colr(19), "CIEJab"}}) {
    const Played played = play_buffers(std::vector(3, jp2_file(encode({}), color)));
    EXPECT_TRUE(shows(played, std::vector(3, picture_of({}))));
    EXPECT_EQ(played.warnings_with(cause), 1U) << cause;
  }
}

TEST_P(FileColors, PremultipliedOpacityIsDividedOut) {
  const Recipe recipe{.size = {2, 1}, .channels = {{8}, {8}}, .levels = 0};
  const Samples alpha{{2, 1}, {51, 255}};
  const Samples straight{{2, 1}, {200, 40}};
  const Data file =
      jp2_file(encode(recipe, {{{2, 1}, {40, 40}}, alpha}), colr(17) + box("cdef", {0, 1, 0, 1, 0, 2, 0, 0}));
  for (const char* rest : {"", "color-management=false"}) {
    EXPECT_TRUE(shows(play_buffers({file}, rest), {{straight, straight, straight, alpha}})) << rest;
  }
}

ON_ALL_BACKENDS(FileColors);

}  // namespace
}  // namespace jp2cuda::testing
