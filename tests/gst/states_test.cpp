// The decoder and the parser when they are stopped, or stopping, and when downstream ends early.
#include "tests/gst/element_test.h"
#include "tests/support/prodding.h"

namespace jp2cuda::testing {
namespace {

using States = ElementTest;

TEST_P(States, AStoppedElementRefusesDataAndStillWorksAfterwards) {
  const Data picture = encode({});
  for (const std::string name : {"parser", "dec"}) {
    const auto pipeline =
        make(std::string("jp2cudaparse name=parser ! jp2cudadec name=dec") + kSink + " async=false");
    GstElement* element = pipeline->element(name);
    GstPad* sink = pipeline->pad(name, "sink");
    for (const GstState state :
         {GST_STATE_NULL, GST_STATE_READY, GST_STATE_PAUSED, GST_STATE_READY, GST_STATE_NULL}) {
      ASSERT_TRUE(pipeline->set_state(state));
      question(element);
      send_events(element, GST_PAD_SRC);
      if (state == GST_STATE_PAUSED) continue;
      for (const bool active : {true, false}) {
        gst_pad_set_active(sink, active);
        question(element);
        send_events(element, GST_PAD_SINK);
        EXPECT_EQ(GST_PAD_CHAINFUNC(sink)(sink, GST_OBJECT(element), new_buffer(picture)), GST_FLOW_FLUSHING);
      }
    }
    ASSERT_TRUE(pipeline->set_state(GST_STATE_PLAYING, true));
    send_events(element, GST_PAD_SINK, picture);
    EXPECT_TRUE(shows({"", {}, pipeline->take_frames()}, {picture_of({})})) << name;
  }
}

TEST_P(States, QueriesAndEventsMayRaceWithStateChanges) {
  const std::string still = save(encode({}));
  for (const std::string name : {"parser", "dec"}) {
    const auto pipeline =
        make("filesrc location=" + still + " ! jp2cudaparse name=parser ! jp2cudadec name=dec" + kSink);
    prod_while_restarting(*pipeline, name, 60);
    pipeline->take_frames();
    EXPECT_TRUE(shows(finish(*pipeline), {picture_of({})})) << name;
  }
}

TEST_P(States, ThePositionInAByteStreamIsTheLastFramesTime) {
  Data stream;
  for (int i = 0; i < 3; ++i) std::ranges::copy(encode({}), std::back_inserter(stream));
  const auto pipeline = make("filesrc location=" + save(stream) +
                             " ! image/x-jpc,framerate=10/1 ! jp2cudadec name=dec" + kSink);
  gint64 position = -1;
  EXPECT_FALSE(gst_pad_query_position(pipeline->pad("dec", "src"), GST_FORMAT_TIME, &position));
  ASSERT_EQ(pipeline->play().error, "");
  EXPECT_TRUE(gst_pad_query_position(pipeline->pad("dec", "src"), GST_FORMAT_TIME, &position));
  EXPECT_EQ(position, gint64(200 * GST_MSECOND));
}

// The sink holds the first frame in its preroll, so whatever follows that waits in the queue.
TEST_P(States, ASinkBehindAQueueMayEndWhileTheDecoderNegotiatesAgain) {
  for (const bool resized : {false, true}) {
    const auto pipeline = make(
        "appsrc name=src format=time ! jp2cudadec name=dec ! queue name=queue ! fakesink name=sink "
        "num-buffers=1");
    std::atomic<int> queued = 0;
    pipeline->watch("queue", "sink", [&](GstPad*, GstBuffer*) { ++queued; });
    pipeline->set_state(GST_STATE_PAUSED);
    push(*pipeline, encode({}), 0);
    ASSERT_TRUE(pipeline->set_state(GST_STATE_PAUSED, true));
    if (!resized) gst_pad_send_event(pipeline->pad("dec", "src"), gst_event_new_reconfigure());
    push(*pipeline, resized ? encode(numbered(0)) : encode({}), kFrameTime);
    ASSERT_TRUE(eventually([&] { return queued == 2; })) << resized;
    EXPECT_TRUE(shows(finish(*pipeline), {picture_of({})}));
  }
}

ON_ALL_BACKENDS(States);

}  // namespace
}  // namespace jp2cuda::testing
