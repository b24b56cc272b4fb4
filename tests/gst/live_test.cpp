// Live feeds: the fields of interlaced RTP, and lost frames.
#include "tests/gst/element_test.h"

namespace jp2cuda::testing {
namespace {

constexpr const char* kOverRtp = ",sampling=RGB,width=48,height=32 ! rtpj2kpay ! rtpj2kdepay";

class Live : public ElementTest {
 protected:
  static std::unique_ptr<Pipeline> make_live(const std::string& rest, bool live = true) {
    return make(std::string("appsrc name=src format=time max-bytes=0 is-live=") + (live ? "true" : "false") +
                " caps=image/x-jpc" + rest + kSink);
  }

  // A codestream at each of these times, in frames. They are numbered in turn.
  static Played send(const std::vector<double>& times, const std::string& rest, bool live = true) {
    const auto pipeline = make_live(rest, live);
    for (u32 i = 0; i < times.size(); ++i) {
      push(*pipeline, encode({.size = {48, 32}, .seed = i}), GstClockTime(times[i] * kFrameTime));
    }
    return finish(*pipeline);
  }

  static Planes frame(u32 number) { return picture_of({.size = {48, 32}, .seed = number}); }
  static Planes woven(u32 top, u32 bottom) { return weave(frame(top), frame(bottom), {64, 64, 64}); }
};

TEST_P(Live, RtpFieldsThatShareATimeAreWoven) {
  for (const char* rest :
       {" ! jp2cudadec", " ! jp2cudaparse ! jp2cudadec", " ! jpeg2000parse ! jp2cudadec"}) {
    SCOPED_TRACE(rest);
    const Played played = send({0, 0, 1, 1, 2, 3, 3}, kOverRtp + std::string(rest));
    ASSERT_TRUE(shows(played, {woven(0, 1), woven(2, 3), woven(4, 4), woven(5, 6)}));
    EXPECT_EQ(played.frames[3].pts, 3 * kFrameTime);
    EXPECT_EQ(GST_VIDEO_INFO_FIELD_ORDER(&played.frames[0].info), GST_VIDEO_FIELD_ORDER_TOP_FIELD_FIRST);
  }
}

TEST_P(Live, RtpThatIsJoinedWithinAFrameIsWovenAfterThreeMore) {
  std::vector<Planes> expected;
  for (u32 i = 0; i < 7; ++i) expected.push_back(frame(i));
  expected.push_back(woven(7, 8));
  EXPECT_TRUE(shows(send({0, 1, 1, 2, 2, 3, 3, 4, 4}, kOverRtp + std::string(" ! jp2cudadec")), expected));
}

TEST_P(Live, RtpFramesThatHappenToShareATimeAreNotTakenForFields) {
  for (const std::vector<double>& times : {std::vector<double>{0, 1, 1, 2, 3}, {0, 0, 0, 0, 0}}) {
    EXPECT_TRUE(shows(send(times, kOverRtp + std::string(" ! jp2cudadec")),
                      {frame(0), frame(1), frame(2), frame(3), frame(4)}));
  }
}

TEST_P(Live, ALoneRtpFrameIsShownWithoutWaitingForAnother) {
  const auto pipeline = make_live(kOverRtp + std::string(" ! jp2cudadec"));
  pipeline->set_state(GST_STATE_PLAYING);
  push(*pipeline, encode({.size = {48, 32}, .seed = 0}), 0);
  EXPECT_TRUE(eventually([&] { return pipeline->frames_recorded() == 1; }));
  EXPECT_TRUE(shows(finish(*pipeline), {frame(0)}));
}

TEST_P(Live, AGapInTheTimestampsGivesAWarning) {
  const std::vector<double> times{0, 1, 2, 3, 6, 7.3, 8, 9, 10, 11, 12, 13, 15};
  for (const std::string& rest :
       {kOverRtp + std::string(" ! jp2cudadec"), kOverRtp + std::string(" ! decodebin"),
        std::string(",framerate=25/1 ! jp2cudadec")}) {
    const Played played = send(times, rest);
    EXPECT_EQ(played.frames.size(), times.size()) << rest;
    EXPECT_EQ(played.warnings.size(), 2U) << rest;
    EXPECT_EQ(played.warnings_with("2 frames are missing after the one at 120 ms"), 1U) << rest;
    EXPECT_EQ(played.warnings_with("1 frame is missing after the one at 520 ms"), 1U) << rest;
  }
  EXPECT_EQ(send(times, ",framerate=25/1 ! jp2cudadec", false).warnings.size(), 0U) << "it is not live";
  EXPECT_EQ(send({0, 1, 4, 5, 12, 14, 30, 31, 40}, " ! jp2cudadec").warnings.size(), 0U) << "it has no rate";
}

ON_BACKENDS(Live, Backend::cpu);

}  // namespace
}  // namespace jp2cuda::testing
