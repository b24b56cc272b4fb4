// Frames that come as several codestreams.
#include "tests/gst/element_test.h"

namespace jp2cuda::testing {
namespace {

const std::vector<Channel> kYcbcr420{{8}, {8, false, 2, 2}, {8, false, 2, 2}};

class Fields : public ElementTest {
 protected:
  const Data first = encode(numbered(0));
  const Data second = encode(numbered(1));
  const Planes woven = weave(picture_of(numbered(0)), picture_of(numbered(1)), {64, 64, 64});
};

TEST_P(Fields, AreWovenHoweverTheyArrive) {
  for (const auto& [buffer, caps] : {std::pair(first + second, "image/x-jpc,interlaced=true,height=64"),
                                     {first + second, "image/x-jpc"},
                                     {box("jp2c", first) + box("jp2c", second), "image/x-j2c,fields=2"}}) {
    const Played played = play_buffers({buffer, buffer}, "", caps);
    ASSERT_TRUE(shows(played, {woven, woven})) << caps;
    EXPECT_EQ(played.frames[1].pts, kFrameTime);
    EXPECT_EQ(GST_VIDEO_INFO_FIELD_ORDER(&played.frames[0].info), GST_VIDEO_FIELD_ORDER_TOP_FIELD_FIRST);
    EXPECT_TRUE(played.frames[0].flags & GST_VIDEO_BUFFER_FLAG_TFF);
  }
  EXPECT_TRUE(shows(play("filesrc location=" + save(first + second + first + second) +
                         " ! image/x-jpc,interlace-mode=interleaved ! jp2cudadec" + kSink),
                    {woven, woven}));
}

TEST_P(Fields, AreWovenBehindAParserWhichSplitsThem) {
  for (const std::string start : {"fields=2 ! jpeg2000parse", "fields=2 ! jp2cudaparse",
                                  "height=64 ! decodebin3", "interlaced=true,height=64 ! decodebin"}) {
    const auto pipeline = make("appsrc name=src format=time caps=image/x-jpc,framerate=25/1," + start +
                               (start.ends_with("parse") ? " ! jp2cudadec" : "") + kSink);
    for (u32 i = 0; i < 2; ++i) push(*pipeline, first + second, i * kFrameTime);
    EXPECT_TRUE(shows(finish(*pipeline), {woven, woven})) << start;
  }
}

TEST_P(Fields, TheSegmentsOfAProgressiveFrameAreWovenAndStayProgressive) {
  const Played played = play_buffers({first + second}, "", "image/x-jpc,fields=2,interlace-mode=progressive");
  ASSERT_TRUE(shows(played, {woven}));
  EXPECT_FALSE(GST_VIDEO_INFO_IS_INTERLACED(&played.frames[0].info));
  EXPECT_FALSE(played.frames[0].flags & GST_VIDEO_BUFFER_FLAG_INTERLACED);
}

TEST_P(Fields, TheBottomOneMayComeFirst) {
  const Played played = play_buffers({second + first}, "",
                                     "image/x-jpc,interlace-mode=interleaved,field-order=bottom-field-first");
  ASSERT_TRUE(shows(played, {woven}));
  EXPECT_EQ(GST_VIDEO_INFO_FIELD_ORDER(&played.frames[0].info), GST_VIDEO_FIELD_ORDER_BOTTOM_FIELD_FIRST);
  EXPECT_FALSE(played.frames[0].flags & GST_VIDEO_BUFFER_FLAG_TFF);
}

TEST_P(Fields, WholeFramesAreNotTakenForFields) {
  const std::vector<Planes> frames = {picture_of(numbered(0)), picture_of(numbered(1))};
  EXPECT_TRUE(shows(play_buffers({first + second}, "", "image/x-jpc,height=32"), frames));
  EXPECT_TRUE(
      shows(play_buffers({first, second}, "", "image/x-jpc,height=32,interlace-mode=interleaved"), frames));
}

TEST_P(Fields, ALostFieldDoesNotPutTheRestOutOfStep) {
  const Played played = play_buffers({first, first + second}, "", "image/x-jpc,fields=2,framerate=25/1");
  EXPECT_TRUE(shows(played, {weave(picture_of(numbered(0)), picture_of(numbered(0)), {64, 64, 64}), woven}));
}

TEST_P(Fields, OfOddHeightShareTheFramesChromaRows) {
  const Recipe top{.size = {32, 15}, .channels = kYcbcr420, .seed = 1};
  const Recipe bottom{.size = {32, 15}, .channels = kYcbcr420, .seed = 2};
  EXPECT_TRUE(shows(play_buffers({encode(top) + encode(bottom)}),
                    {weave(picture_of(top), picture_of(bottom), {30, 15, 15})}));
}

TEST_P(Fields, ARegionIsTheCropOfTheFrame) {
  EXPECT_TRUE(
      shows(play_buffers({first + second}, "region=<5,10,20,31>"), {mosaic_region(woven, {5, 10, 20, 31})}));
}

ON_ALL_BACKENDS(Fields);

class Stripes : public ElementTest {
 protected:
  // Three stripes of 15 rows, so that one starts between two chroma rows.
  Stripes() {
    for (u32 i = 0; i < 3; ++i) {
      const Recipe recipe{.size = {32, 15}, .channels = kYcbcr420, .seed = i, .origin = {0, 15 * i}};
      stripes.push_back(encode(recipe));
      for (std::size_t p = 0; p < 3; ++p) {
        const Samples part = picture_of(recipe)[p];
        frame[p].size = {part.size.width, frame[p].size.height + part.size.height};
        frame[p].values.insert(frame[p].values.end(), part.values.begin(), part.values.end());
      }
    }
  }

  std::vector<Data> stripes;
  Planes frame{3};
};

TEST_P(Stripes, AreAssembledAsSoonAsTheMarkedOneArrives) {
  const auto pipeline = make_fed("image/x-jpc-striped");
  for (u32 i = 0; i < 6; ++i) {
    push(*pipeline, stripes[i % 3], i % 3 ? GST_CLOCK_TIME_NONE : i / 3 * kFrameTime,
         i % 3 == 2 ? GST_BUFFER_FLAG_MARKER : 0);
  }
  EXPECT_TRUE(eventually([&] { return pipeline->stat("frames-decoded") == 2; }));
  const Played played = finish(*pipeline);
  ASSERT_TRUE(shows(played, {frame, frame}));
  EXPECT_EQ(played.frames[1].pts, kFrameTime);
}

TEST_P(Stripes, AFrameThatLacksOneIsDropped) {
  const Played played =
      play_buffers({stripes[0], stripes[2], stripes[0], stripes[1], stripes[2], stripes[1], stripes[2]}, "",
                   "image/x-jpc-striped,num-stripes=3");
  EXPECT_TRUE(shows(played, {frame}));
  EXPECT_EQ(played.warnings_with("stripes are missing"), 2U);
}

TEST_P(Stripes, ARegionMaySpanThem) {
  const Planes chroma = mosaic_region({frame[1], frame[2]}, {2, 5, 10, 12});
  EXPECT_TRUE(shows(play_buffers(stripes, "region=<4,10,20,24>", "image/x-jpc-striped,height=45"),
                    {{mosaic_region({frame[0]}, {4, 10, 20, 24})[0], chroma[0], chroma[1]}}));
}

ON_ALL_BACKENDS(Stripes);

}  // namespace
}  // namespace jp2cuda::testing
