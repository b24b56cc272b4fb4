// jp2cudasrc by itself: its buffers, their times, and seeks.
#include "tests/media/source_test.h"

namespace jp2cuda::testing {
namespace {

constexpr GstClockTime time_of_frame(u64 frame) { return frame * GST_SECOND / 24; }

// Two reels of five frames, marked 3 to 7 and 100 to 104; the second is encrypted.
class Source : public ::testing::Test {
 protected:
  Source() {
    Track second = marked_picture(100, 5);
    second.encrypted = true;
    write_package(folder / "",
                  dcp_playlist({dcp_asset("MainPicture", 1, 3, 5) + dcp_asset("MainSound", 3, 3, 5),
                                dcp_asset("MainPicture", 2, 0, 5) + dcp_asset("MainSound", 3, 0, 5)}),
                  {marked_picture(0, 9), second, counted_sound(9)});
  }

  std::string source() const {
    return "jp2cudasrc name=s location=" + folder / "" + " keys=" + folder / "keys.txt";
  }

  static u32 mark_of(u64 frame) { return u32(frame < 5 ? frame + 3 : frame + 95); }

  static void expect_frames(const std::vector<Piece>& pieces, const std::vector<u64>& frames) {
    ASSERT_EQ(pieces.size(), frames.size());
    for (std::size_t i = 0; i < frames.size(); ++i) {
      EXPECT_EQ(pieces[i].bytes, marked_frame(mark_of(frames[i])));
      EXPECT_EQ(pieces[i].pts, time_of_frame(frames[i]));
    }
  }

  // Each buffer must also have the time of its first sample.
  static void expect_sound(std::vector<Piece> pieces, u64 first_frame, u64 end_frame) {
    std::ranges::sort(pieces, {}, &Piece::pts);
    u64 sample = first_frame * kSamplesPerFrame;
    for (const Piece& piece : pieces) {
      EXPECT_EQ(piece.pts, sample * GST_SECOND / 48000);
      sample += piece.bytes.size() / 2;
    }
    const Data all = counted_samples(3 * kSamplesPerFrame, 5 * kSamplesPerFrame) +
                     counted_samples(0, 5 * kSamplesPerFrame);
    EXPECT_TRUE(joined(pieces) ==
                slice(all, 2 * first_frame * kSamplesPerFrame, 2 * end_frame * kSamplesPerFrame));
  }

  TemporaryFolder folder;
};

TEST_F(Source, PlaysAgainAfterReady) {
  TwoSinks run(source());
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(run.pipeline.play().error, "");
    expect_frames(run.picture.take(), {0, 1, 2, 3, 4, 5, 6, 7, 8, 9});
    expect_sound(run.sound.take(), 0, 10);
    run.pipeline.set_state(GST_STATE_READY);
  }
}

TEST_F(Source, SeeksExactlyBothWaysAcrossReels) {
  TwoSinks run(source());
  EXPECT_EQ(run.pipeline.play().error, "");
  gint64 duration = 0;
  EXPECT_TRUE(gst_element_query_duration(run.pipeline.get(), GST_FORMAT_TIME, &duration));
  EXPECT_EQ(duration, gint64(time_of_frame(10)));

  for (u64 first = 0; first < 10; ++first) {
    for (const double rate : {1, -1}) {
      const u64 end = std::min<u64>(first + 3, 10);
      SCOPED_TRACE(std::to_string(first) + " at " + std::to_string(rate));
      run.play_from(time_of_frame(first), rate, end < 10 ? time_of_frame(end) : GST_CLOCK_TIME_NONE);
      std::vector<u64> frames;
      for (u64 frame = first; frame < end; ++frame) {
        frames.insert(rate > 0 ? frames.end() : frames.begin(), frame);
      }
      expect_frames(run.picture.take(), frames);
      expect_sound(run.sound.take(), first, end);
    }
  }
  run.play_from(time_of_frame(9) - 1);
  expect_frames(run.picture.take(), {8, 9});
  run.play_from(time_of_frame(50));
  expect_frames(run.picture.take(), {});
}

TEST_F(Source, LoopsBySegmentSeeks) {
  TwoSinks run(source());
  GstElement* pipeline = run.pipeline.get();
  EXPECT_EQ(run.pipeline.play().error, "");
  run.picture.take();
  for (const int flags : {GST_SEEK_FLAG_SEGMENT | GST_SEEK_FLAG_FLUSH, int(GST_SEEK_FLAG_SEGMENT)}) {
    ASSERT_TRUE(gst_element_seek(pipeline, 1, GST_FORMAT_TIME, GstSeekFlags(flags), GST_SEEK_TYPE_SET,
                                 time_of_frame(4), GST_SEEK_TYPE_SET, time_of_frame(6)));
    GstMessage* done =
        gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline), 60 * GST_SECOND, GST_MESSAGE_SEGMENT_DONE);
    ASSERT_TRUE(done);
    gst_message_unref(done);
  }
  expect_frames(run.picture.take(), {4, 5, 4, 5});
}

TEST_F(Source, SeeksInAFeatureReadOnlyWhatTheyShow) {
  constexpr u64 kFrames = 2 * 3600 * 24;
  Track feature = marked_picture(0, 7);
  feature.edit_units = kFrames;
  feature.units_per_partition = 1440;
  write_track(folder / "feature.mxf", feature);
  Pipeline pipeline("jp2cudasrc location=" + folder / "feature.mxf" + " ! fakesink name=sink sync=false");
  Tap tap(pipeline, "sink");
  ASSERT_TRUE(pipeline.set_state(GST_STATE_PAUSED, true));
  for (const u64 frame : {kFrames - 1, u64(1439), kFrames / 2 + 1}) {
    tap.take();
    ASSERT_TRUE(pipeline.seek(time_of_frame(frame)) && pipeline.set_state(GST_STATE_PAUSED, true));
    const std::vector<Piece> shown = tap.take();
    ASSERT_EQ(shown.size(), 1U);
    EXPECT_EQ(shown[0].bytes, marked_frame(frame % 7));
    EXPECT_EQ(shown[0].pts, time_of_frame(frame));
  }
}

TEST_F(Source, EitherPadMayBeLeftUnlinkedButNotBoth) {
  EXPECT_EQ(Pipeline(source() + " ! image/x-jpc ! fakesink").play().error, "");
  EXPECT_EQ(Pipeline(source() + " ! audio/x-raw ! fakesink").play().error, "");
  EXPECT_NE(Pipeline(source() + " audiotestsrc ! fakesink").play().error, "");
}

TEST_F(Source, EndsWhenTheApplicationSendsEos) {
  write_package(folder / "",
                imf_playlist({imf_sequence("MainImageSequence", 8,
                                           imf_resource(1, 0, 2, tag("RepeatCount", "40000000")))}),
                {marked_picture(0, 2)});
  Pipeline pipeline(source() + " ! fakesink");
  ASSERT_TRUE(pipeline.set_state(GST_STATE_PLAYING, true));
  gst_element_send_event(pipeline.get(), gst_event_new_eos());
  EXPECT_EQ(pipeline.wait_for_end().error, "");
}

TEST_F(Source, FailuresReachTheBusAsPlainText) {
  EXPECT_TRUE(has(Pipeline("jp2cudasrc ! fakesink").play().error, "No location"));
  EXPECT_TRUE(has(Pipeline("jp2cudasrc location=" + folder / "" + " ! fakesink").play().error, kKeyId));
  write_file(folder / "ASSETMAP.xml", text(asset_map({"cpl.xml", "%s&#x9b;a&#10;b"})));
  EXPECT_TRUE(has(Pipeline(source() + " ! fakesink").play().error, "there is no file %s??a?b"));
}

TEST_F(Source, AFileThatShrinksEndsInAnError) {
  write_track(folder / "long.mxf", marked_picture(0, 100));
  Pipeline pipeline("jp2cudasrc location=" + folder / "long.mxf" + " ! fakesink");
  ASSERT_TRUE(pipeline.set_state(GST_STATE_PAUSED, true));
  std::filesystem::resize_file(folder / "long.mxf", 3000);
  EXPECT_TRUE(has(pipeline.play().error, "long.mxf: "));
}

// 7.1 with a channel of narration among them. Each channel's sample is its number.
TEST_F(Source, OnlyAPlayerDropsChannelsThatHaveNoLoudspeaker) {
  const std::string path = folder / "sound.mxf";
  write_track(path, {.elements = {counted_samples(0, 9)},
                     .wrapping = 2,
                     .channels = 9,
                     .channel_labels = {1, 2, 3, 4, 7, 8, 15, 9, 10}});
  Data speakers;
  for (const u64 channel : {0, 1, 2, 3, 7, 8, 4, 5}) speakers = speakers + counted_samples(channel, 1);
  for (const bool player : {false, true}) {
    Pipeline pipeline((player ? "filesrc location=" + path + " ! decodebin" : "jp2cudasrc location=" + path) +
                      " ! fakesink name=sink");
    Tap tap(pipeline, "sink");
    EXPECT_EQ(pipeline.play().error, "");
    const std::vector<Piece> pieces = tap.take();
    EXPECT_EQ(joined(pieces), player ? speakers : counted_samples(0, 9));
    EXPECT_TRUE(has(pieces.at(0).caps, player ? "0x0000000000000c3f" : "0x0000000000000000"))
        << pieces[0].caps;
  }
}

}  // namespace
}  // namespace jp2cuda::testing
