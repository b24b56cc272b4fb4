// State changes, time, and changes in mid-stream.
#include <thread>

#include "tests/gst/element_test.h"

namespace jp2cuda::testing {
namespace {

class Playback : public ElementTest {
 protected:
  // Decodes one more frame, and waits until the sink has it: `stats` counts a frame before it is pushed.
  static void step(Pipeline& pipeline, const Data& stream) {
    const std::size_t before = pipeline.frames_recorded();
    push(pipeline, stream, before * kFrameTime);
    ASSERT_TRUE(eventually([&] { return pipeline.frames_recorded() > before; }));
  }

  const std::vector<Planes> pictures = media_pictures();
};

TEST_P(Playback, ManyFramesFlyAndComeOutInOrderWithTheirTimes) {
  for (const std::string memory : {"video/x-raw", kCudaCaps}) {
    if (memory == kCudaCaps && GetParam() != Backend::cuda) continue;
    const auto pipeline =
        make("appsrc name=src format=time max-bytes=0 ! jp2cudadec name=dec ! " + memory + kSink);
    std::vector<Planes> expected;
    for (u32 i = 0; i < 60; ++i) {
      push(*pipeline, encode(numbered(i)), 7 + i * i * kFrameTime);
      expected.push_back(picture_of(numbered(i)));
    }
    const Played played = finish(*pipeline);
    ASSERT_TRUE(shows(played, expected));
    for (u32 i = 0; i < 60; ++i) {
      EXPECT_TRUE(played.frames[i].pts == 7 + i * i * kFrameTime &&
                  played.frames[i].cuda == (memory == kCudaCaps))
          << i;
    }
    EXPECT_GE(pipeline->stat("peak-in-flight"), 2U);
  }
}

TEST_P(Playback, RestartsAfterReady) {
  const auto pipeline = make(from_bytes() + kSink);
  for (int round = 0; round < 3; ++round) {
    EXPECT_TRUE(shows(finish(*pipeline), pictures));
    ASSERT_TRUE(pipeline->set_state(GST_STATE_READY));
    EXPECT_EQ(pipeline->stat("frames-decoded"), 8U);
  }
}

TEST_P(Playback, EosFromDownstreamIsNoError) {
  EXPECT_TRUE(shows(play(from_mj2() + " ! identity eos-after=3" + kSink), {pictures[0], pictures[1]}));
}

TEST_P(Playback, SizeDepthAndCoderMayChangeWithOrWithoutNewCaps) {
  const std::vector<Recipe> recipes = {numbered(0),
                                       {.size = {90, 20}},
                                       {.channels = {{16}}, .ht = true},
                                       {.channels = {{10}, {10, false, 2, 1}, {10, false, 2, 1}}}};
  const auto pipeline = make_fed("image/x-jpc");
  std::vector<Planes> expected;
  for (u32 i = 0; i < 24; ++i) {
    if (i >= 12 && i % 3 == 0) set_caps(*pipeline, "image/x-jpc,width=" + std::to_string(i));
    push(*pipeline, encode(recipes[i / 3 % 4]), i * kFrameTime);
    expected.push_back(picture_of(recipes[i / 3 % 4]));
  }
  EXPECT_TRUE(shows(finish(*pipeline), expected));
}

TEST_P(Playback, DownstreamMayChangeItsFormatAndMemory) {
  const auto pipeline = make_fed("image/x-jpc", "! capsfilter name=filter caps-change-mode=delayed");
  const std::string other = GetParam() == Backend::cuda ? kCudaCaps : "video/x-raw";
  std::vector<Planes> expected;
  for (const std::string& caps : {std::string("video/x-raw,format=BGR"), other + ",format=RGBP",
                                  std::string("video/x-raw,format=RGB")}) {
    pipeline->set("filter", "caps", caps);
    for (u32 i = 0; i < 10; ++i) {
      push(*pipeline, encode(numbered(i)), expected.size() * kFrameTime);
      expected.push_back(picture_of(numbered(i)));
    }
    ASSERT_TRUE(eventually([&] { return pipeline->stat("frames-decoded") + 4 >= expected.size(); }));
  }
  const Played played = finish(*pipeline);
  ASSERT_TRUE(shows(played, expected));
  EXPECT_EQ(played.frames[14].format() + played.frames[29].format(), "RGBPRGB");
  EXPECT_EQ(played.frames[14].cuda, GetParam() == Backend::cuda);
}

TEST_P(Playback, ReduceLayersAndRegionApplyFromTheNextFrame) {
  const Data stream = encode({.ratios = {20, 0}});
  const auto pipeline = make_fed("image/x-jpc", "max-threads=2 max-slice-threads=3");
  step(*pipeline, stream);
  pipeline->set("dec", "lowres", "1/2-size");
  step(*pipeline, stream);
  pipeline->set("dec", "max-layers", "1");
  pipeline->set("dec", "reduce", "0");
  pipeline->set("dec", "region", "<10,20,30,900>");
  step(*pipeline, stream);
  EXPECT_TRUE(shows(finish(*pipeline),
                    {picture_of({}), decode_with_reference(stream, {.reduce = 1}).value(),
                     mosaic_region(decode_with_reference(stream, {.layers = 1}).value(), {10, 20, 30, 28})}));
}

TEST_P(Playback, GapsAndDrainQueriesWaitForTheFramesBeforeThem) {
  const auto pipeline = make_driven();
  GstPad* input = pipeline->pad("dec", "sink");
  const Data stream = encode({.size = {200, 200}});
  for (const bool gap : {true, false}) {
    for (int i = 0; i < 4; ++i) chain(*pipeline, new_buffer(stream));
    GstQuery* drain = gst_query_new_drain();
    gap ? gst_pad_send_event(input, gst_event_new_gap(GST_SECOND, kFrameTime)) : gst_pad_query(input, drain);
    gst_query_unref(drain);
    EXPECT_EQ(pipeline->take_frames().size(), 4U);
  }
}

TEST_P(Playback, LateFramesAreSkippedWithoutBeingDecoded) {
  const auto pipeline = make_fed("image/x-jpc,framerate=25/1");
  const Data stream = encode(numbered(0));
  step(*pipeline, stream);
  gst_pad_send_event(pipeline->pad("dec", "src"),
                     gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 1, 0, 5 * kFrameTime));
  for (u32 i = 1; i < 8; ++i) push(*pipeline, stream, i * kFrameTime);
  EXPECT_EQ(finish(*pipeline).frames.size(), 4U);
  EXPECT_EQ(pipeline->stat("frames-late"), 4U);
}

TEST_P(Playback, ALiveSourceIsToldOfTwoFramesOfLatency) {
  const auto pipeline = make(std::string("appsrc name=src format=time is-live=true min-latency=0 "
                                         "caps=image/x-jpc,framerate=60/1 ! jp2cudadec name=dec") +
                             kSink);
  pipeline->set_state(GST_STATE_PLAYING);
  step(*pipeline, encode(numbered(0)));
  GstQuery* query = gst_query_new_latency();
  GstClockTime latency = 0;
  ASSERT_TRUE(gst_pad_query(pipeline->pad("dec", "src"), query));
  gst_query_parse_latency(query, nullptr, &latency, nullptr);
  gst_query_unref(query);
  EXPECT_EQ(latency, 2 * (GST_SECOND / 60));
}

// Each has caps of its own and a tag before it, as from a parser.
TEST_P(Playback, PicturesOfMixedSizesFlyTogetherAndKeepTheirEventsInOrder) {
  const auto pipeline = make_driven("! identity sleep-time=30000");
  GstPad* input = pipeline->pad("dec", "sink");
  std::vector<guint> tags;
  pipeline->watch("sink", "sink", [&](GstPad* pad, GstBuffer*) {
    GstEvent* event = gst_pad_get_sticky_event(pad, GST_EVENT_TAG, 0);
    GstTagList* list = nullptr;
    gst_event_parse_tag(event, &list);
    gst_tag_list_get_uint(list, GST_TAG_TRACK_NUMBER, &tags.emplace_back());
    gst_event_unref(event);
  });
  std::vector<Planes> expected;
  for (u32 i = 1; i <= 8; ++i) {
    const Recipe recipe{.size = {20 + i, 30 - i}, .ht = i % 2 == 0};
    GstCaps* caps = gst_caps_new_simple("image/x-jpc", "width", G_TYPE_INT, int(recipe.size.width), nullptr);
    gst_pad_send_event(input, gst_event_new_caps(caps));
    gst_caps_unref(caps);
    gst_pad_send_event(input, gst_event_new_tag(gst_tag_list_new(GST_TAG_TRACK_NUMBER, i, nullptr)));
    chain(*pipeline, new_buffer(encode(recipe), i * kFrameTime));
    expected.push_back(picture_of(recipe));
  }
  EXPECT_TRUE(shows(end_driven(*pipeline), expected));
  EXPECT_EQ(tags, (std::vector<guint>{1, 2, 3, 4, 5, 6, 7, 8}));
  EXPECT_GE(pipeline->stat("peak-in-flight"), 2U);
}

TEST_P(Playback, SeveralDecodersShareAPipeline) {
  std::string description = "filesrc location=" + media("joined.j2c") + " ! tee name=t";
  for (int i = 0; i < 8; ++i) {
    description += " t. ! queue ! jp2cudadec ! fakesink name=end" + std::to_string(i);
  }
  const auto pipeline = make(description);
  for (int i = 0; i < 8; ++i) pipeline->record(pipeline->element("end" + std::to_string(i)));
  const Played played = finish(*pipeline);
  for (const Planes& picture : pictures) {
    EXPECT_EQ(std::count_if(played.frames.begin(), played.frames.end(),
                            [&](const VideoFrame& f) { return bool(matches(f.channels, picture)); }),
              8);
  }
}

TEST_P(Playback, StageTimesAppearInStatsOnRequest) {
  const auto pipeline = make_fed("image/x-jpc");
  step(*pipeline, encode(numbered(0)));
  EXPECT_THROW(pipeline->stat("blocks-ns"), std::runtime_error);
  pipeline->set("dec", "stage-timing", "true");
  step(*pipeline, encode(numbered(0)));
  EXPECT_GT(pipeline->stat("blocks-ns"), 0U);
  EXPECT_GT(pipeline->stat("parse-ns"), 0U);
}

ON_ALL_BACKENDS(Playback);

using CpuPlayback = ElementTest;

// The frame would take many seconds.
TEST_P(CpuPlayback, ALongFrameHoldsUpNeitherAFlushNorAStateChange) {
  using namespace std::chrono_literals;
  const Data scene = mosaic(encode({.size = {256, 256}, .channels = {{8}}}), {40, 40});
  const auto pipeline = make_driven("max-threads=1");
  GstPad* input = pipeline->pad("dec", "sink");
  const auto milliseconds_to = [&](const std::function<void()>& interrupt) {
    chain(*pipeline, new_buffer(scene, 0));
    std::this_thread::sleep_for(200ms);
    const auto start = std::chrono::steady_clock::now();
    interrupt();
    return (std::chrono::steady_clock::now() - start) / 1ms;
  };
  const auto flush = [&] {
    GstEvent* segment = gst_pad_get_sticky_event(input, GST_EVENT_SEGMENT, 0);
    gst_pad_send_event(input, gst_event_new_flush_start());
    gst_pad_send_event(input, gst_event_new_flush_stop(TRUE));
    gst_pad_send_event(input, segment);
  };
  EXPECT_LT(milliseconds_to(flush), 1500);
  EXPECT_LT(milliseconds_to([&] { EXPECT_TRUE(pipeline->set_state(GST_STATE_NULL)); }), 1500);
}

ON_BACKENDS(CpuPlayback, Backend::cpu);

}  // namespace
}  // namespace jp2cuda::testing
