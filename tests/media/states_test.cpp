// The package elements when they are stopped, or stopping, and when a player's sinks end early.
#include "tests/media/source_test.h"
#include "tests/support/backends.h"
#include "tests/support/prodding.h"

namespace jp2cuda::testing {
namespace {

// Two frames and their sound, so that each stream is over before the sinks have prerolled.
class ShortPackage : public ::testing::Test {
 protected:
  ShortPackage() {
    write_package(folder / "",
                  dcp_playlist({dcp_asset("MainPicture", 1, 0, 2) + dcp_asset("MainSound", 2, 0, 2)}),
                  {{.elements = {encode({}), encode({})}, .wrapping = 6}, counted_sound(2)});
  }

  std::vector<std::string> sources() const {
    return {"jp2cudasrc name=s location=" + folder / "cpl.xml",
            "filesrc location=" + folder / "cpl.xml" + " ! jp2cudademux name=s"};
  }

  TemporaryFolder folder;
};

TEST_F(ShortPackage, AnElementMayBeAskedAndSentAnythingInAnyState) {
  for (const std::string& source : sources()) {
    Pipeline pipeline(source + " ! fakesink");
    for (const GstState state :
         {GST_STATE_NULL, GST_STATE_READY, GST_STATE_PLAYING, GST_STATE_READY, GST_STATE_NULL}) {
      ASSERT_TRUE(pipeline.set_state(state, true)) << source;
      question(pipeline.element("s"));
      send_events(pipeline.element("s"), GST_PAD_SRC);
      send_events(pipeline.element("s"), GST_PAD_SINK);
      gint64 duration = -1;
      gst_element_query_duration(pipeline.element("s"), GST_FORMAT_TIME, &duration);
      EXPECT_EQ(duration, state == GST_STATE_PLAYING ? gint64(2 * GST_SECOND / 24) : -1) << source;
    }
  }
}

TEST_F(ShortPackage, QueriesAndEventsMayRaceWithStateChanges) {
  for (const std::string& source : sources()) {
    Pipeline pipeline(source + " fakesink name=sink");
    const auto link = +[](GstElement*, GstPad* pad, GstPad* sink) {
      if (std::string_view(GST_PAD_NAME(pad)) == "video") gst_pad_link(pad, sink);
    };
    g_signal_connect(pipeline.element("s"), "pad-added", G_CALLBACK(link), pipeline.pad("sink", "sink"));
    prod_while_restarting(pipeline, "s", 100);
    Tap tap(pipeline, "sink");
    EXPECT_EQ(pipeline.play().error, "") << source;
    EXPECT_EQ(tap.take().size(), 2U) << source;
  }
}

// If the sound's thread exposed them while the picture's negotiated, parsebin could block the picture for
// good.
TEST_F(ShortPackage, ParsebinExposesItsPadsOnTheThreadThatAnnouncedThem) {
  struct Threads {
    std::atomic<GThread*> announcing = nullptr;
    std::atomic<GThread*> exposing = nullptr;
  } threads;
  static constexpr auto note_thread =
      +[](GstElement*, GstPad*, std::atomic<GThread*>* thread) { *thread = g_thread_self(); };
  const auto watch_demuxer = +[](GstBin*, GstElement* element, std::atomic<GThread*>* thread) {
    g_signal_connect(element, "pad-added", G_CALLBACK(note_thread), thread);
  };
  Pipeline pipeline("filesrc location=" + folder / "cpl.xml" +
                    " ! parsebin name=p ! image/x-jpc ! fakesink p. ! audio/x-raw ! fakesink");
  g_signal_connect(pipeline.element("p"), "element-added", G_CALLBACK(watch_demuxer), &threads.announcing);
  g_signal_connect(pipeline.element("p"), "pad-added", G_CALLBACK(note_thread), &threads.exposing);
  ASSERT_EQ(pipeline.play().error, "");
  EXPECT_NE(threads.exposing, nullptr);
  EXPECT_EQ(threads.exposing, threads.announcing);
}

// Each is a race, so it is run several times.
TEST_F(ShortPackage, APlayerEndsWhenItsSinksHaveHadEnough) {
  for (const std::string player : {"playbin", "playbin3"}) {
    for (const std::string file : {"1.mxf", "cpl.xml"}) {
      for (int run = 0; run < 8; ++run) {
        const std::string description =
            player + " flags=0x63 uri=file://" + folder / file +
            " video-sink=\"fakesink num-buffers=1\" audio-sink=\"fakesink num-buffers=" +
            (run % 2 ? "1" : "-1") + "\"";
        ASSERT_EQ(Pipeline(description).play().error, "") << description;
      }
    }
  }
}

}  // namespace
}  // namespace jp2cuda::testing
