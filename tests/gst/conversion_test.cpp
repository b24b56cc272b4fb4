// Transfer and primaries: what is converted when downstream asks, and what the caps then claim.
#include <algorithm>
#include <cmath>

#include "tests/gst/element_test.h"
#include "tests/gst/light_model.h"
#include "tests/support/little_cms.h"

namespace jp2cuda::testing {
namespace {

constexpr const char* kMastering =
    ",mastering-display-info=(string)34000:16000:13250:34500:7500:3000:15635:16450:40000000:1"
    ",content-light-level=(string)3000:400";

GstVideoColorimetry parsed(const std::string& name) {
  GstVideoColorimetry colorimetry{};
  EXPECT_TRUE(gst_video_colorimetry_from_string(&colorimetry, name.c_str())) << name;
  return colorimetry;
}

struct Kind {
  std::string truth;  // the colorimetry of the code values
  std::string caps;
  Data boxes;
  u16 profile = 0;
  double peak = 1000;

  // Near black, curves are so steep that no two right answers agree. These colours keep away from it.
  static Planes picture() {
    std::mt19937 random(1);
    Planes planes(3, {{8, 4}, {}});
    for (u32 i = 0; i < 3 * 8 * 4; ++i) planes[i % 3].values.push_back(i32(pick(random, 1700, 2600)));
    return planes;
  }

  Data file() const {
    const Data stream =
        encode({.size = {8, 4}, .channels = {{12}, {12}, {12}}, .profile = profile}, picture());
    return boxes.empty() ? stream : jp2_file(stream, boxes);
  }

  Planes expected_in(const GstVideoInfo& frame, bool converted = true) const {
    const GstVideoColorimetry from = parsed(truth);
    const double largest = (1 << GST_VIDEO_INFO_COMP_DEPTH(&frame, 0)) - 1;
    Planes planes = picture();
    for (std::size_t i = 0; i < planes[0].values.size(); ++i) {
      Triple color = rgb_from_codes(
          {1.0 * planes[0].values[i], 1.0 * planes[1].values[i], 1.0 * planes[2].values[i]}, 12, from);
      if (converted) color = convert_light(color, from, frame.colorimetry, peak);
      color = codes_from_rgb(color, frame);
      for (int c = 0; c < 3; ++c) planes[c].values[i] = i32(std::lround(std::clamp(color[c], 0.0, largest)));
    }
    return planes;
  }
};

Kind stated(const std::string& colorimetry, const std::string& more = "") {
  const char* space = parsed(colorimetry).matrix == GST_VIDEO_COLOR_MATRIX_RGB ? "sRGB" : "sYUV";
  return {colorimetry, std::string(",colorspace=") + space + ",colorimetry=(string)" + colorimetry + more};
}

Kind cinema() { return {.truth = "1:1:0:9", .caps = ",colorspace=sRGB,colorimetry=sRGB", .profile = 3}; }
Kind with_profile() { return {.truth = "1:1:2:11", .boxes = profile_box(rgb_profile(1.8))}; }

class Conversion : public ElementTest {
 protected:
  static Played show(const Kind& kind, const std::string& rest) {
    return play_buffers({kind.file()}, rest, "image/x-jpc,framerate=25/1" + kind.caps);
  }

  static std::string asking(const std::string& colorimetry) {
    const bool rgb = parsed(colorimetry).matrix == GST_VIDEO_COLOR_MATRIX_RGB;
    return std::string(" ! video/x-raw,format=") + (rgb ? "GBR_10LE" : "Y444_10LE") +
           ",colorimetry=(string)" + colorimetry;
  }

  static void expect_right(const Kind& kind, const std::string& asked) {
    SCOPED_TRACE("from " + kind.truth + kind.caps + " to " + asked);
    const Played played = show(kind, asking(asked));
    ASSERT_EQ(colorimetry_of(played), asked);
    EXPECT_TRUE(shows(played, {kind.expected_in(played.frames[0].info)}, 1));
  }

  static void expect_refusal(const Kind& kind, const std::string& rest, const std::string& naming) {
    const Played played = show(kind, rest);
    EXPECT_NE(played.error.find(naming), std::string::npos) << kind.truth << rest << ": " << played.error;
    EXPECT_EQ(played.frames.size(), 0U);
  }
};

TEST_P(Conversion, EachKindOfSourceIsRightInEachColorimetryOrIsRefusedWithTheCause) {
  gst_init(nullptr, nullptr);
  Kind mastered = stated("bt2100-pq", kMastering);
  mastered.peak = 4000;
  const Kind kinds[] = {{.truth = "sRGB"},
                        {.truth = "bt601", .caps = ",colorspace=sYUV"},
                        {.truth = "bt2100-hlg", .boxes = box("colr", {5, 0, 0, 0, 9, 0, 18, 0, 9, 0})},
                        stated("bt709"),
                        stated("bt2020"),
                        stated("bt2100-pq"),
                        mastered,
                        stated("2:1:14:11"),  // limited-range P3 in PQ, as in IMF
                        stated("1:1:14:9"),   // XYZ in PQ
                        cinema(),
                        with_profile()};
  for (const Kind& kind : kinds) {
    for (const char* asked :
         {"sRGB", "bt601", "bt709", "bt2020", "bt2100-pq", "bt2100-hlg", "1:1:7:11", "1:1:1:7"}) {
      expect_right(kind, asked);
    }
    expect_refusal(kind, asking("2:3:9:1"), "with the transfer log100");
    expect_refusal(kind, asking("2:5:5:1"), "whose matrix or range cannot be given");
  }
  expect_refusal(stated("2:3:9:1"), asking("bt709"), "the picture has the transfer log100");
  EXPECT_EQ(colorimetry_of(show(stated("2:3:9:1"), "")), "2:3:9:1");
}

TEST_P(Conversion, WithManagementOffOnlyRangeAndMatrixChange) {
  const std::string off = "color-management=false";
  for (const auto& [kind, label] : {std::pair(stated("bt2100-pq"), "bt2100-pq"),
                                    {cinema(), "1:1:0:9"},
                                    {stated("1:1:14:9"), "1:1:14:9"},
                                    {with_profile(), "1:1:0:0"}}) {
    const Played played = show(kind, off);
    EXPECT_TRUE(shows(played, {Kind::picture()}));
    EXPECT_EQ(colorimetry_of(played), label);
    expect_refusal(kind, off + asking("bt709"), "color-management");
  }
  expect_refusal(cinema(), "convert-xyz=false" + asking("sRGB"),
                 "the picture has the transfer unknown and the primaries smptest428");
  const Kind pq = stated("bt2100-pq");
  const Played rgb = show(pq, off + asking("1:1:14:7"));
  EXPECT_TRUE(shows(rgb, {pq.expected_in(rgb.frames.at(0).info, false)}, 1));
}

TEST_P(Conversion, WhatDownstreamTakesIsNotConverted) {
  for (const auto& [kind, downstream] :
       {std::pair<Kind, std::string>(stated("bt2100-pq"), "video/x-raw,colorimetry={bt709,bt2100-pq}"),
        {stated("bt2100-pq"), "videoconvert"},
        {stated("bt2020"), "video/x-raw,colorimetry={bt709,bt2020-10}"},
        {stated("sRGB"), "video/x-raw,format=GBR_12LE,colorimetry=bt709;video/x-raw,format=ARGB64"},
        {cinema(), "video/x-raw,colorimetry=(string)1:1:0:9"}}) {
    Played played = show(kind, "! " + downstream);
    if (played.frames.at(0).format() == "ARGB64") {
      played.frames[0].channels.pop_back();
      for (Samples& plane : played.frames[0].channels) {
        for (i32& value : plane.values) value >>= 4;
      }
    }
    EXPECT_TRUE(shows(played, {Kind::picture()})) << downstream;
  }
}

TEST_P(Conversion, OfSeveralColorimetriesTheNearestIsChosen) {
  const auto label = [](const Kind& kind, const std::string& choices) {
    return colorimetry_of(show(kind, "! video/x-raw,format=NV12,colorimetry={" + choices + "}"));
  };
  EXPECT_EQ(label(stated("bt601"), "bt2100-pq,bt709,(string)1:3:16:4"), "1:3:16:4");
  EXPECT_EQ(label(stated("sRGB"), "bt601,bt709"), "bt709");
  EXPECT_EQ(label(stated("bt2100-pq"), "(string)2:3:9:7,bt709,bt601"), "bt709");
}

TEST_P(Conversion, EightBitsThatBecomeHdrGetTen) {
  EXPECT_EQ(play_buffers({encode({})}, "! video/x-raw,colorimetry=(string)1:1:14:7").frames.at(0).format(),
            "GBR_10LE");
  EXPECT_EQ(play_buffers({encode({})}, "! video/x-raw,colorimetry=(string)1:1:7:11").frames.at(0).format(),
            "RGB");
}

TEST_P(Conversion, HdrMetadataIsKeptOnlyWhereItIsStillTrue) {
  for (const auto& [source, rest, mastering, levels] :
       {std::tuple<std::string, std::string, bool, bool>("bt2100-pq", "", true, true),
        {"bt2100-pq", asking("1:1:14:7"), true, true},
        {"bt2100-pq", asking("1:1:14:11"), true, false},
        {"bt2100-pq", asking("bt2100-hlg"), false, false},
        {"bt2100-pq", asking("bt709"), false, false},
        {"1:1:14:9", "", false, false},
        {"1:1:14:9", "convert-xyz=false", true, true}}) {
    const auto pipeline = make_fed("image/x-jpc" + stated(source, kMastering).caps, rest);
    push(*pipeline, Kind{}.file());
    const std::string caps = finish(*pipeline).frames.at(0).caps;
    EXPECT_EQ(caps.find("mastering-display-info") != caps.npos, mastering) << caps;
    EXPECT_EQ(caps.find("content-light-level") != caps.npos, levels) << caps;
    EXPECT_EQ(caps_of(pipeline->pad("dec", "src")), caps);
  }
}

// The code values are those of SMPTE EG 432-1 for 48 cd/m2.
TEST_P(Conversion, TheWhiteOfADciProjectorIsGreenishUnlessItIsAdapted) {
  const auto pixels = [](const std::vector<i32>& first, const std::vector<i32>& second) {
    Planes planes;
    for (int c = 0; c < 3; ++c) planes.push_back({{2, 1}, {first[c], second[c]}});
    return planes;
  };
  const Data whites = encode({.size = {2, 1}, .channels = {{12}, {12}, {12}}, .levels = 0, .profile = 3},
                             pixels({3794, 3960, 3890}, {3883, 3960, 4092}));
  const std::string rgb = " ! video/x-raw,format=RGB";
  EXPECT_TRUE(shows(play_buffers({whites}, rgb), {pixels({242, 255, 238}, {255, 255, 255})}));
  const Planes adapted = play_buffers({whites}, "adapt-cinema-white=true" + rgb).frames.at(0).channels;
  for (const Samples& plane : adapted) EXPECT_EQ(plane.at(0, 0), 255);
  EXPECT_LT(adapted[1].at(1, 0), 255) << "D65 is then not white";
  expect_right(cinema(), "1:1:0:10");
}

TEST_P(Conversion, ItAgreesWithZscale) {
  for (const auto& [bars, height, name, asked] :
       {std::tuple<std::string, u32, std::string, std::string>("bt601", 48, "bt709", "1:1:5:1"),
        {"bt709", 600, "srgb", "sRGB"},
        {"bt709", 600, "bt2020", "1:1:11:7"},
        {"bt709", 600, "pq", "1:1:14:7"},
        {"hlg", 48, "pq", "1:1:14:7"}}) {
    const std::string stem = "bars-" + bars;
    const Planes gbr =
        read_raw_media(std::string(stem).append("-as-").append(name).append(".gbr"), {56, height});
    const std::string source = "filesrc location=" + media(stem + "-jpeg2000.mov");
    const std::string caps = "video/x-raw,format=RGB,colorimetry=(string)" + asked;
    EXPECT_TRUE(
        shows(play(std::string(source).append(" ! qtdemux ! jp2cudadec ! ").append(caps).append(kSink)),
              {{gbr[2], gbr[0], gbr[1]}}, 1))
        << bars << " to " << name;
  }
}

ON_ALL_BACKENDS(Conversion);

}  // namespace
}  // namespace jp2cuda::testing
