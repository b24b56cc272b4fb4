// Seeks: those that upstream carries out, those in a stream of bytes, and those on a kept picture.
#include <atomic>
#include <thread>

#include "tests/gst/element_test.h"

namespace jp2cuda::testing {
namespace {

class Seeking : public ElementTest {
 protected:
  static Played play_after_seek(const std::string& description, GstClockTime start, double rate,
                                GstClockTime stop) {
    const auto pipeline = make(description + kSink);
    EXPECT_TRUE(pipeline->set_state(GST_STATE_PAUSED, true));
    pipeline->take_frames();
    EXPECT_TRUE(pipeline->seek(start, rate, stop));
    return finish(*pipeline);
  }

  const std::vector<Planes> pictures = media_pictures();
};

TEST_P(Seeking, AFlushingSeekLandsOnItsFrame) {
  for (const std::string& source : {from_mj2(), from_bytes(), from_pushed_bytes()}) {
    const Played played = play_after_seek(source, 3 * kFrameTime, 1, 6 * kFrameTime);
    ASSERT_TRUE(shows(played, {pictures[3], pictures[4], pictures[5]})) << source;
    EXPECT_EQ(played.frames[0].pts, 3 * kFrameTime);
  }
}

// The segment that answers the first seek is held back until the second is on its way upstream.
TEST_P(Seeking, EachOfTwoQuickSeeksInBytesLandsOnItsOwnFrame) {
  const auto pipeline = make(from_pushed_bytes() + kSink);
  ASSERT_TRUE(pipeline->set_state(GST_STATE_PAUSED, true));
  struct Race {
    Pipeline& pipeline;
    std::atomic<int> seeks = 0;
    std::atomic<bool> holding = false;
  } race{*pipeline};
  const auto interleave = [](GstPad*, GstPadProbeInfo* info, gpointer user) {
    Race& race = *static_cast<Race*>(user);
    if (GST_EVENT_TYPE(info->data) == GST_EVENT_SEGMENT && race.seeks == 1) {
      race.holding = true;
      EXPECT_TRUE(eventually([&] { return race.seeks == 2; }));
    } else if (GST_EVENT_TYPE(info->data) == GST_EVENT_SEEK && ++race.seeks == 2) {
      EXPECT_TRUE(eventually([&] { return race.pipeline.frames_recorded() == 2; }));
    }
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(pipeline->pad("dec", "sink"), GST_PAD_PROBE_TYPE_EVENT_BOTH, interleave, &race, nullptr);
  EXPECT_TRUE(pipeline->seek(2 * kFrameTime) && eventually([&] { return race.holding.load(); }));
  EXPECT_TRUE(pipeline->seek(6 * kFrameTime));
  EXPECT_TRUE(shows(finish(*pipeline), {pictures[0], pictures[2], pictures[6], pictures[7]}));
}

TEST_P(Seeking, ASeekInBytesOutlastsASecondFlushFromUpstream) {
  const auto pipeline = make(from_pushed_bytes() + kSink);
  ASSERT_TRUE(pipeline->set_state(GST_STATE_PAUSED, true));
  pipeline->take_frames();
  const auto repeat = [](GstPad*, GstPadProbeInfo* info, gpointer input) {
    if (GST_EVENT_TYPE(info->data) != GST_EVENT_FLUSH_STOP) return GST_PAD_PROBE_OK;
    gst_pad_send_event(GST_PAD(input), gst_event_new_flush_stop(TRUE));
    gst_pad_send_event(GST_PAD(input), gst_event_new_flush_start());
    return GST_PAD_PROBE_REMOVE;
  };
  GstPad* input = pipeline->pad("dec", "sink");
  gst_pad_add_probe(GST_PAD_PEER(input),
                    GstPadProbeType(GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM | GST_PAD_PROBE_TYPE_EVENT_FLUSH),
                    repeat, input, nullptr);
  ASSERT_TRUE(pipeline->seek(6 * kFrameTime));
  EXPECT_TRUE(shows(finish(*pipeline), {pictures[6], pictures[7]}));
}

// A sink's EOS stays with the bin if it comes as the pipeline pauses; here one is put there.
TEST_P(Seeking, TheEosAfterASeekCanBeToldFromAStaleOneByItsSequenceNumber) {
  for (const std::string& source : {from_mj2(), from_bytes()}) {
    const auto pipeline = make(source + " ! identity sleep-time=10000" + kSink);
    ASSERT_TRUE(pipeline->set_state(GST_STATE_PAUSED, true));
    pipeline->take_frames();
    GstElement* sink = pipeline->element("sink");
    gst_element_post_message(sink, gst_message_new_eos(GST_OBJECT(sink)));
    ASSERT_TRUE(pipeline->seek(0));
    EXPECT_TRUE(shows(finish(*pipeline), pictures)) << source;
  }
}

TEST_P(Seeking, InReverse) {
  EXPECT_TRUE(
      shows(play_after_seek(from_mj2(), 0, -1, 8 * kFrameTime), {pictures.rbegin(), pictures.rend()}));
}

// Upstream's runs are single frames from qtdemux, and longer from others.
TEST_P(Seeking, ReversePlayAndKeyUnitsKeepSeveralFramesInFlight) {
  const auto key_units = GstSegmentFlags(GST_SEGMENT_FLAG_TRICKMODE | GST_SEGMENT_FLAG_TRICKMODE_KEY_UNITS);
  for (const auto& [rate, flags, run] : {std::tuple(-1.0, GST_SEGMENT_FLAG_NONE, 1U),
                                         {-1.0, GST_SEGMENT_FLAG_NONE, 4U},
                                         {-8.0, key_units, 1U},
                                         {8.0, key_units, 1U}}) {
    SCOPED_TRACE(std::to_string(rate) + ", runs of " + std::to_string(run));
    const auto pipeline = make_driven("! identity sleep-time=30000", rate, flags);
    std::vector<Planes> expected;
    for (u32 i = 0; i < 8; ++i) {
      const u32 frame = rate > 0 ? i : 8 - (i / run + 1) * run + i % run;
      chain(*pipeline, new_buffer(encode(numbered(frame)), frame * kFrameTime,
                                  i % run == 0 ? GST_BUFFER_FLAG_DISCONT : 0));
      expected.push_back(picture_of(numbered(rate > 0 ? i : 7 - i)));
    }
    const Played played = end_driven(*pipeline);
    ASSERT_TRUE(shows(played, expected));
    for (u32 i = 0; i < 8; ++i) EXPECT_EQ(played.frames[i].pts, (rate > 0 ? i : 7 - i) * kFrameTime);
    EXPECT_GE(pipeline->stat("peak-in-flight"), 2U);
  }
}

// A viewer's way with one picture.
TEST_P(Seeking, PansDecodeTheKeptPictureAgainWithoutReadingOrNegotiating) {
  const Recipe recipe{.size = {301, 203}, .tile = {64, 64}};
  const Data stream = encode(recipe);
  for (const std::string decoder : {"jp2cudadec name=dec", "decodebin"}) {
    const auto pipeline =
        make("filesrc name=file location=" + save(jp2_file(stream)) + " ! " + decoder + kSink);
    ASSERT_EQ(finish(*pipeline).error, "");
    ASSERT_TRUE(pipeline->set_state(GST_STATE_PAUSED, true));
    std::atomic<int> traffic[2] = {};
    const auto count = [](GstPad*, GstPadProbeInfo* info, gpointer counter) {
      if (!(info->type & GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM) ||
          GST_EVENT_TYPE(info->data) == GST_EVENT_CAPS) {
        ++*static_cast<std::atomic<int>*>(counter);
      }
      return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(pipeline->pad("file", "src"), GST_PAD_PROBE_TYPE_BUFFER, count, &traffic[0], nullptr);
    gst_pad_add_probe(pipeline->pad("sink", "sink"), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, count, &traffic[1],
                      nullptr);
    const Planes half = decode_with_reference(stream, {.reduce = 1}).value();
    pipeline->set("dec", "reduce", "1");
    for (u32 i = 0; i < 20; ++i) {
      pipeline->set("dec", "region", "<" + std::to_string(13 * i) + "," + std::to_string(7 * i) + ",41,33>");
      ASSERT_TRUE(pipeline->seek(0) && pipeline->set_state(GST_STATE_PAUSED, true));
      EXPECT_TRUE(shows({"", {}, pipeline->take_frames()},
                        {mosaic_region(half, {(13 * i + 1) / 2, (7 * i + 1) / 2, 21, 17})}))
          << i;
    }
    EXPECT_EQ(traffic[0], 0);
    EXPECT_EQ(traffic[1], 1);
    EXPECT_EQ(finish(*pipeline).error, "");
  }
}

ON_ALL_BACKENDS(Seeking);

// A stop deactivates an element's source pad first, while upstream may be sending its first events.
TEST(Stopping, AnEventThatCannotGoOnMeansFlushingAndIsNoError) {
  for (const std::string name : {"jp2cudadec backend=cpu", "jp2cudaparse"}) {
    Pipeline pipeline("identity name=before ! " + name + " name=own ! fakesink async=false");
    ASSERT_TRUE(pipeline.set_state(GST_STATE_PAUSED));
    gst_pad_set_active(pipeline.pad("own", "src"), FALSE);
    GstPad* const upstream = pipeline.pad("before", "src");
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_BYTES);
    gst_pad_push_event(upstream, gst_event_new_stream_start("stopping"));
    gst_pad_push_event(upstream, gst_event_new_segment(&segment));
    EXPECT_EQ(gst_pad_push(upstream, gst_buffer_new()), GST_FLOW_FLUSHING) << name;
  }
}

using Stress = Seeking;

// `./dev test` runs this under GStreamer's leak tracer too.
TEST_P(Stress, FiveHundredSeeksAndStateChangesEndCleanly) {
  std::mt19937 random(1);
  const std::string still = "filesrc location=" + media("frame0.jp2") + " ! jp2cudadec name=dec";
  const auto parsed = [](std::string line) {
    return line.insert(line.find("jp2cudadec"), "jp2cudaparse ! ");
  };
  for (const auto& [source, steps] : {std::pair(from_mj2(), 500),
                                      {from_bytes(), 250},
                                      {from_pushed_bytes(), 250},
                                      {still, 250},
                                      {parsed(from_bytes()), 100},
                                      {parsed(still), 100}}) {
    const bool is_still = source == still || source == parsed(still);
    const bool cuda = GetParam() == Backend::cuda && steps == 500;
    const auto pipeline = make(source + " ! " + (cuda ? kCudaCaps : "video/x-raw") + kSink);
    // The demuxer makes a new pad after each restart, and a launch line links only the first.
    const auto link = +[](GstElement*, GstPad* pad, GstPad* input) { gst_pad_link(pad, input); };
    if (source == from_mj2()) {
      g_signal_connect(pipeline->element("demux"), "pad-added", G_CALLBACK(link),
                       pipeline->pad("dec", "sink"));
    }
    ASSERT_TRUE(pipeline->set_state(GST_STATE_PAUSED, true));
    for (int i = 0; i < steps; ++i) {
      const u32 action = pick(random, 0, 9);
      if (action == 0) {
        ASSERT_TRUE(pipeline->set_state(pick(random, 0, 1) ? GST_STATE_READY : GST_STATE_NULL));
        ASSERT_TRUE(pipeline->set_state(GST_STATE_PAUSED, true)) << source << ", step " << i;
      } else if (action < 4) {
        ASSERT_TRUE(pipeline->set_state(action < 3 ? GST_STATE_PLAYING : GST_STATE_PAUSED));
      } else {
        ASSERT_TRUE(pipeline->seek(is_still ? 0 : pick(random, 0, 7) * kFrameTime))
            << source << ", step " << i;
      }
      std::this_thread::sleep_for(std::chrono::microseconds(pick(random, 0, 3) * pick(random, 0, 1500)));
    }
    ASSERT_TRUE(pipeline->set_state(GST_STATE_PAUSED, true));
    while (GstMessage* message = gst_bus_pop(GST_ELEMENT_BUS(pipeline->get()))) {
      if (GST_MESSAGE_TYPE(message) & (GST_MESSAGE_ERROR | GST_MESSAGE_WARNING)) {
        gchar* text = gst_structure_to_string(gst_message_get_structure(message));
        ADD_FAILURE() << source << ": " << text;
        g_free(text);
      }
      gst_message_unref(message);
    }
    for (const VideoFrame& frame : pipeline->take_frames()) {
      EXPECT_TRUE(matches(frame.channels, pictures.at(frame.pts / kFrameTime)));
    }
    // After quick changes of state, a pipeline may say that it has paused while its sink still takes frames.
    const auto forget_frames = [](GstPad*, GstPadProbeInfo* info, gpointer flushed) {
      if (GST_EVENT_TYPE(info->data) == GST_EVENT_FLUSH_STOP) static_cast<Pipeline*>(flushed)->take_frames();
      return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(pipeline->pad("sink", "sink"),
                      GstPadProbeType(GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM | GST_PAD_PROBE_TYPE_EVENT_FLUSH),
                      forget_frames, pipeline.get(), nullptr);
    ASSERT_TRUE(pipeline->seek(0));
    EXPECT_TRUE(shows(finish(*pipeline), is_still ? std::vector<Planes>{pictures[0]} : pictures)) << source;
  }
}

ON_ALL_BACKENDS(Stress);

}  // namespace
}  // namespace jp2cuda::testing
