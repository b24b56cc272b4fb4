// What the element does with bad input and misleading caps.
#include "tests/gst/element_test.h"

namespace jp2cuda::testing {
namespace {

class BadStreams : public ElementTest {
 protected:
  Played play_file(const Data& bytes, const std::string& properties = "") {
    return play("filesrc location=" + save(bytes) + " ! jp2cudadec " + properties + kSink);
  }

  static bool names(const Played& played, const std::string& cause) {
    return played.error.find(cause) != std::string::npos;
  }

  const Data good = encode(numbered(0));
  const Planes picture = picture_of(numbered(0));
};

TEST_P(BadStreams, AForeignFileIsAnErrorThatSaysSo) {
  for (const Data& file : {text("hi"), Data(5000), noise(50000, 1)}) {
    EXPECT_TRUE(names(play_file(file), "not JPEG 2000")) << file.size();
  }
}

TEST_P(BadStreams, ACutInTheMainHeaderIsAnErrorThatSaysSo) {
  for (const Data& file : {good, jp2_file(good)}) {
    for (const std::size_t size : {20, 50, 70, 100}) {
      EXPECT_TRUE(names(play_file(first_bytes(file, size)), "main header")) << size;
    }
  }
}

TEST_P(BadStreams, ALaterCutIsShownWithOneWarning) {
  const Played played = play_file(first_bytes(good, good.size() / 2));
  EXPECT_EQ(played.error, "");
  ASSERT_EQ(played.frames.size(), 1U);
  EXPECT_TRUE(played.frames[0].flags & GST_BUFFER_FLAG_CORRUPTED);
  EXPECT_EQ(played.warnings.size(), 1U);
  EXPECT_EQ(played.warnings_with("tile 0"), 1U);
}

TEST_P(BadStreams, AShortFrameDoesNotEndTheStreamOrWaitForTheNext) {
  const auto pipeline = make_fed("image/x-jpc");
  push(*pipeline, good, 0);
  push(*pipeline, first_bytes(good, 1000), kFrameTime);
  EXPECT_TRUE(eventually([&] { return pipeline->stat("frames-damaged") == 1; }));
  push(*pipeline, good, 2 * kFrameTime);
  const Played played = finish(*pipeline);
  ASSERT_EQ(played.frames.size(), 3U);
  EXPECT_TRUE(matches(played.frames[2].channels, picture));
  EXPECT_FALSE(played.frames[2].flags & GST_BUFFER_FLAG_CORRUPTED);
}

TEST_P(BadStreams, UndecodableFramesAreDroppedCountedAndTold) {
  const auto pipeline = make_fed("image/x-jpc");
  const std::vector<Data> buffers = {noise(900, 1), good, noise(900, 2), first_bytes(good, 70), good};
  for (std::size_t i = 0; i < buffers.size(); ++i) push(*pipeline, buffers[i], i * kFrameTime);
  const Played played = finish(*pipeline);
  ASSERT_TRUE(shows(played, {picture, picture}));
  EXPECT_EQ(played.frames[0].pts, kFrameTime);
  EXPECT_EQ(played.frames[1].pts, 4 * kFrameTime);
  EXPECT_EQ(pipeline->stat("frames-dropped"), 3U);
  EXPECT_EQ(played.warnings_with("is dropped"), 3U);
}

TEST_P(BadStreams, EndlessWarningsAreThinnedOutAndCounted) {
  const std::pair<Data, const char*> kinds[] = {{noise(200, 1), "is dropped"},
                                                {first_bytes(good, 70), "is dropped"},
                                                {first_bytes(good, 300), "is damaged"}};
  for (const auto& [bad, warning] : kinds) {
    std::vector<Data> buffers(301, bad);
    buffers[0] = good;
    const auto start = std::chrono::steady_clock::now();
    const Played played = play_buffers(buffers);
    const auto seconds = std::size_t((std::chrono::steady_clock::now() - start) / std::chrono::seconds(1));
    EXPECT_EQ(played.warnings_with(warning), played.warnings.size());
    EXPECT_LE(played.warnings.size(), 11 + seconds);
    std::size_t told = played.warnings.size();
    for (const std::string& text : played.warnings) {
      if (const std::size_t at = text.find("(and "); at != std::string::npos) {
        told += std::stoul(text.substr(at + 5));
      }
    }
    EXPECT_EQ(told, 300U) << warning;
  }
}

TEST_P(BadStreams, MaxErrorsIsHonoured) {
  const Data bad = first_bytes(good, 70);
  EXPECT_TRUE(
      shows(play_buffers({good, bad, bad, good, bad, good}, "max-errors=2"), {picture, picture, picture}));
  EXPECT_TRUE(names(play_buffers({good, bad, bad, bad, good}, "max-errors=2"), "main header"));
}

TEST_P(BadStreams, UnframedInputGoesOnAfterJunkAndCuts) {
  const Played played =
      play_file(noise(5000, 1) + good + noise(9000, 2) + first_bytes(good, 1500) + good + Data(300));
  ASSERT_EQ(played.frames.size(), 3U);
  EXPECT_TRUE(matches(played.frames[0].channels, picture) && matches(played.frames[2].channels, picture));
  EXPECT_EQ(played.warnings.size(), 3U);
}

TEST_P(BadStreams, TheSizeComesFromTheBytesWhateverTheCapsSay) {
  const Recipe offset{.origin = {13, 7}};
  for (const char* caps :
       {"image/x-jpc", "image/jp2,width=8,height=8", "image/x-j2c,width=4000,height=3000,num-components=1"}) {
    EXPECT_TRUE(shows(play_buffers({good, encode(offset)}, "", caps), {picture, picture_of(offset)})) << caps;
  }
}

TEST_P(BadStreams, ASceneTooLargeForVideoIsServedByRegionOrReduce) {
  const Recipe tile{.size = {256, 256}, .levels = 8, .ratios = {400}};
  const Data scene = mosaic(encode(tile), {157, 157});
  EXPECT_TRUE(names(play_file(scene), "set the region or reduce property"));
  EXPECT_TRUE(shows(play_file(scene, "region=<39000,20000,300,200>"),
                    {mosaic_region(decode_with_reference(encode(tile)).value(), {39000, 20000, 300, 200})}));
  EXPECT_TRUE(
      shows(play_file(scene, "reduce=8"),
            {mosaic_region(decode_with_reference(encode(tile), {.reduce = 8}).value(), {0, 0, 157, 157})}));
}

TEST_P(BadStreams, ImpossibleSettingsAreNamed) {
  EXPECT_TRUE(names(play_file(good, "region=<500,0,10,10>"), "none of the picture's 48x32"));
  EXPECT_TRUE(names(play_file(good, "max-memory=100"), "max-memory is 100"));
  const Played clamped = play_file(good, "reduce=9");
  EXPECT_TRUE(shows(clamped, {decode_with_reference(good, {.reduce = 2}).value()}));
  EXPECT_EQ(clamped.warnings_with("fewer resolution levels"), 1U);
}

TEST_P(BadStreams, WhatDownstreamRefusesIsNamed) {
  const auto refusal = [&](const std::string& input, const std::string& output) {
    return play_buffers({good}, "! video/x-raw," + output, "image/x-jpc" + input);
  };
  EXPECT_TRUE(
      names(refusal(",framerate=25/1", "framerate=30/1"), "frame rate 30/1, and the stream's is 25/1"));
  EXPECT_TRUE(names(refusal("", "format=NV12,framerate=30/1"), "frame rate 30/1, and the stream has none"));
  EXPECT_TRUE(names(refusal("", "pixel-aspect-ratio=4/3"), "aspect ratio 4/3, and the stream's is 1/1"));
  EXPECT_TRUE(names(refusal("", "interlace-mode=interleaved"), "the stream's is progressive"));
  EXPECT_TRUE(names(refusal("", "width=47"), "no format in which a frame of 48x32"));
}

ON_ALL_BACKENDS(BadStreams);

TEST(WithoutAGpu, AutoSaysSoOnceAndCudaFails) {
  if (probe(Backend::cuda).ok()) GTEST_SKIP() << "this host has a GPU";
  const std::string source = "filesrc location=" + media("joined.j2c");
  Pipeline automatic(source + " ! jp2cudadec name=dec ! fakesink");
  const Played played = finish(automatic);
  EXPECT_EQ(played.warnings.size(), 1U);
  EXPECT_EQ(played.warnings_with("on the CPU with OpenJPEG"), 1U);
  EXPECT_EQ(automatic.backend(), "cpu");
  EXPECT_NE(Pipeline(source + " ! jp2cudadec backend=cuda ! fakesink").play().error.find("no GPU"),
            std::string::npos);
}

}  // namespace
}  // namespace jp2cuda::testing
