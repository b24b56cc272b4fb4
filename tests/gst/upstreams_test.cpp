// Every source of JPEG 2000, linked directly, behind jpeg2000parse, and autoplugged.
#include "tests/gst/element_test.h"

namespace jp2cuda::testing {
namespace {

struct Container {
  const char* file;
  const char* demuxer;
  bool parsable;  // the parsers take the demuxer's caps
};

constexpr Container kContainers[] = {{"gst.mj2", "qtdemux", true},    {"ffmpeg.mov", "qtdemux", true},
                                     {"ffmpeg.mp4", "qtdemux", true}, {"gst.mxf", "mxfdemux", true},
                                     {"gst.ts", "tsdemux", true},     {"ffmpeg.mkv", "matroskademux", false},
                                     {"gst.avi", "avidemux", false},  {"ffmpeg.avi", "avidemux", false}};

class Upstreams : public ElementTest {
 protected:
  static void expect_media(const std::string& description, bool timed = true) {
    SCOPED_TRACE(description);
    expect_media(play(description + kSink), timed);
  }

  static void expect_media(const Played& played, bool timed) {
    ASSERT_TRUE(shows(played, media_pictures()));
    EXPECT_EQ(::testing::PrintToString(played.warnings), "{}");
    for (std::size_t i = 0; timed && i < played.frames.size(); ++i) {
      EXPECT_NEAR(double(played.frames[i].pts - played.frames[0].pts), double(i * kFrameTime), GST_MSECOND)
          << "frame " << i;
    }
  }

  static std::string source(const std::string& file) { return "filesrc location=" + media(file); }
};

TEST_P(Upstreams, ContainersLinkedDirectly) {
  for (const Container& c : kContainers) expect_media(source(c.file) + " ! " + c.demuxer + " ! jp2cudadec");
}

TEST_P(Upstreams, ContainersBehindAParser) {
  for (const Container& c : kContainers) {
    for (const char* parser : {" ! jpeg2000parse", " ! jp2cudaparse"}) {
      if (c.parsable) expect_media(source(c.file) + " ! " + c.demuxer + parser + " ! jp2cudadec");
    }
  }
}

TEST_P(Upstreams, ContainersAndFilesThroughDecodebin) {
  for (const std::string bin : {" ! decodebin", " ! decodebin3"}) {
    for (const Container& c : kContainers) expect_media(source(c.file) + bin);
    for (const char* file : {"joined.j2c", "joined.jp2"}) expect_media(source(file) + bin, false);
  }
}

// What a state change on another thread may do to a decoder that a bin has only just taken in.
TEST_P(Upstreams, ADecoderStartedBeforeItsBinAnnouncesItHasTheTestsBackend) {
  const auto pipeline = make(source("gst.mj2") + " ! decodebin3 name=bin" + kSink);
  const auto start = +[](GstBin*, GstElement* added, gpointer) {
    if (GST_IS_VIDEO_DECODER(added)) gst_element_set_state(added, GST_STATE_PAUSED);
  };
  g_signal_connect(pipeline->element("bin"), "element-added", G_CALLBACK(start), nullptr);
  expect_media(finish(*pipeline), true);
  EXPECT_EQ(pipeline->backend(), name(GetParam()));
}

TEST_P(Upstreams, ContainersAndFilesThroughPlaybin) {
  std::vector<std::string> files = {"joined.j2c", "joined.jp2"};
  for (const Container& c : kContainers) files.emplace_back(c.file);
  for (const std::string& file : files) {
    SCOPED_TRACE(file);
    const auto pipeline = make("playbin flags=video+native-video uri=file://" + media(file));
    GstElement* sink = gst_element_factory_make("fakesink", nullptr);
    g_object_set(pipeline->get(), "video-sink", sink, nullptr);
    pipeline->record(sink);
    expect_media(finish(*pipeline), !file.starts_with("joined"));
    EXPECT_EQ(pipeline->backend(), name(GetParam()));
  }
}

TEST_P(Upstreams, JoinedFilesInChunksOfAnySize) {
  for (const char* file : {"joined.j2c", "joined-boxes.j2c", "joined.jp2"}) {
    for (const char* size : {"7", "4096", "10000000"}) {
      expect_media(source(file) + " blocksize=" + size + kOnlyPushing + " ! jp2cudadec", false);
    }
    expect_media(source(file) + " ! image/x-jpc,framerate=25/1 ! jp2cudadec");
  }
  expect_media(source("joined.j2c") + " ! image/x-jpc,framerate=25/1 ! jpeg2000parse ! jp2cudadec", false);
}

TEST_P(Upstreams, AChunkOfManyPicturesIsNotTakenForAnEndlessOne) {
  const Data file = jp2_file(encode(numbered(0)), colr(16), box("free", Data(1000000)));
  Data joined;
  for (int i = 0; i < 22; ++i) joined.insert(joined.end(), file.begin(), file.end());
  const Played played =
      play("filesrc blocksize=20000000 location=" + save(joined) + kOnlyPushing + " ! jp2cudadec" + kSink);
  EXPECT_TRUE(shows(played, std::vector(22, picture_of(numbered(0)))));
  EXPECT_EQ(played.warnings.size(), 0U);
}

TEST_P(Upstreams, ImageSequences) {
  for (const std::string parser : {"", " ! jpeg2000parse"}) {
    expect_media("multifilesrc caps=image/x-jpc,framerate=25/1 location=" + media("frame%d.j2c") + parser +
                     " ! jp2cudadec",
                 parser.empty());
    expect_media("imagesequencesrc framerate=25/1 location=" + media("frame%d.jp2") + parser +
                 " ! jp2cudadec");
  }
  expect_media("imagesequencesrc framerate=25/1 location=" + media("frame%d.j2c") + " ! decodebin");
  expect_media("multifilesrc location=" + media("frame%d.jp2") + " ! decodebin", false);
}

TEST_P(Upstreams, Rtp) {
  const std::string rtp = source("gst.mxf") + " ! mxfdemux ! jpeg2000parse ! rtpj2kpay ! rtpj2kdepay";
  for (const char* rest :
       {" ! jp2cudadec", " ! jpeg2000parse ! jp2cudadec", " ! decodebin", " ! decodebin3"}) {
    expect_media(rtp + rest);
  }
}

TEST_P(Upstreams, RtpThatLosesThreePercentOfItsPacketsPlaysToTheEnd) {
  const auto pipeline =
      make(std::string(
               "appsrc name=src format=time max-bytes=0 caps=image/x-jpc,sampling=RGB,width=64,height=48") +
           " ! rtpj2kpay mtu=600 ! identity ! rtpj2kdepay name=depay ! jp2cudadec name=dec" + kSink);
  std::vector<Planes> pictures;
  for (u32 i = 0; i < 200; ++i) {
    const Recipe recipe{.seed = i, .tile = {32, 48}, .sop = true};
    pictures.push_back(picture_of(recipe));
    push(*pipeline, encode(recipe), i * kFrameTime);
  }
  std::mt19937 random(1);
  const auto lose = [](GstPad*, GstPadProbeInfo*, gpointer user) {
    return pick(*static_cast<std::mt19937*>(user), 0, 99) < 3 ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(pipeline->pad("depay", "sink"), GST_PAD_PROBE_TYPE_BUFFER, lose, &random, nullptr);
  const Played played = finish(*pipeline);
  EXPECT_EQ(played.error, "");
  EXPECT_GT(played.frames.size(), 160U);
  EXPECT_GT(pipeline->stat("frames-damaged"), 10U);
  for (const VideoFrame& frame : played.frames) {
    EXPECT_TRUE((frame.flags & GST_BUFFER_FLAG_CORRUPTED) ||
                matches(frame.channels, pictures.at(frame.pts / kFrameTime)))
        << "at " << frame.pts;
  }
}

TEST_P(Upstreams, Stripes) {
  expect_media("multifilesrc caps=image/x-jpc-striped,height=120,framerate=25/1 location=" +
               media("stripe%d.j2c") + " ! jp2cudadec");
}

TEST_P(Upstreams, OpenJpegEnc) {
  if (!has_element("openjpegenc")) GTEST_SKIP() << "this GStreamer has no openjpegenc";
  const std::string encoder =
      source("source.yuv") +
      " ! rawvideoparse format=i420 width=160 height=120 framerate=25/1 ! openjpegenc num-resolutions=3";
  for (const char* caps :
       {" ! image/x-jpc", " ! image/x-j2c", " ! image/jp2", " num-stripes=4 ! image/x-jpc-striped"}) {
    expect_media(encoder + caps + " ! jp2cudadec");
  }
}

TEST_P(Upstreams, AppsrcWithTimedChunks) {
  const auto pipeline = make_fed("");
  for (u32 i = 0; i < 8; ++i) {
    const Data frame = read_file(media("frame" + std::to_string(i) + ".jp2"));
    for (std::size_t at = 0; at < frame.size(); at += 999) {
      push(*pipeline, {&frame[at], frame.data() + std::min(at + 999, frame.size())}, i * kFrameTime);
    }
  }
  expect_media(finish(*pipeline), true);
}

TEST_P(Upstreams, AFirstFrameThatFitsInAChunkDoesNotMakeLaterChunksFrames) {
  const Recipe small{.size = {8, 8}};
  for (const std::size_t chunk : {100, 999}) {
    const auto pipeline = make_fed("image/x-jpc");
    push(*pipeline, encode(small), 0);
    for (u32 i = 1; i < 4; ++i) {
      const Data frame = encode(numbered(i));
      for (std::size_t at = 0; at < frame.size(); at += chunk) {
        push(*pipeline, slice(frame, at, std::min(at + chunk, frame.size())), i * kFrameTime);
      }
    }
    const Played played = finish(*pipeline);
    EXPECT_TRUE(shows(played, {picture_of(small), picture_of(numbered(1)), picture_of(numbered(2)),
                               picture_of(numbered(3))}));
    EXPECT_EQ(played.warnings.size(), 0U);
  }
}

// No muxer here writes that id, so it is put in the place of FFmpeg's.
TEST_P(Upstreams, MatroskaWithItsOwnCodecId) {
  Data file = read_file(media("ffmpeg.mkv"));
  const Data id = text("V_MS/VFW/FOURCC");
  const auto at = std::search(file.begin(), file.end(), id.begin(), id.end());
  ASSERT_NE(at, file.end());
  overwrite(file, at - file.begin(), text("V_JPEG2000") + Data(5));
  for (const char* rest : {" ! matroskademux ! jp2cudadec", " ! decodebin", " ! decodebin3"}) {
    expect_media("filesrc location=" + save(file) + rest);
  }
}

TEST_P(Upstreams, TheTypefinderKnowsHtAndJpx) {
  const Recipe recipe{.ht = true};
  for (const Data& file : {encode(recipe), jp2_file(encode(recipe), colr(16), {}, "jph "),
                           jp2_file(encode({}), colr(16), {}, "jpx ")}) {
    EXPECT_TRUE(shows(play("filesrc location=" + save(file) + " ! decodebin" + kSink), {picture_of(recipe)}));
  }
}

ON_ALL_BACKENDS(Upstreams);

class SharedFiles : public ElementTest {
 protected:
  void SetUp() override {
    ElementTest::SetUp();
    if (!IsSkipped()) require_data();
  }

  // Of the frames only their sizes are kept.
  static std::pair<std::string, std::vector<Size>> sizes_through_decodebin(const std::string& path) {
    const auto pipeline = make("filesrc location=" + path + " ! decodebin ! video/x-raw ! fakesink name=end");
    std::vector<Size> sizes;
    const auto note = [](GstPad*, GstPadProbeInfo* info, gpointer user) {
      const GstVideoMeta* meta = gst_buffer_get_video_meta(GST_PAD_PROBE_INFO_BUFFER(info));
      static_cast<std::vector<Size>*>(user)->push_back({meta->width, meta->height});
      return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(pipeline->pad("end", "sink"), GST_PAD_PROBE_TYPE_BUFFER, note, &sizes, nullptr);
    const Played played = finish(*pipeline);
    EXPECT_EQ(played.warnings_with("damaged") + (played.error.empty() ? played.warnings_with("dropped") : 0),
              0U)
        << path;
    return {played.error, sizes};
  }
};

TEST_P(SharedFiles, EveryPictureYieldsARightSizedFrameThroughDecodebin) {
  std::size_t files = 0;
  for (const char* collection : {"conformance", "real"}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(data_path(collection))) {
      if (!entry.path().extension().string().starts_with(".j")) continue;
      const Data file = read_file(entry.path());
      const Header header = value_of(Image::open(file)).header();
      const auto [error, sizes] = sizes_through_decodebin(entry.path());
      ++files;
      if (GetParam() == Backend::cpu && header.coder != Header::Coder::classic &&
          error.find("OpenJPEG cannot decode") != std::string::npos) {
        continue;
      }
      EXPECT_TRUE(error.empty() && sizes == std::vector{header.size})
          << entry.path() << ": " << sizes.size() << " frames; " << error;
    }
  }
  EXPECT_EQ(files, 23U + 30 + 9 + 55);
}

TEST_P(SharedFiles, TheDcpAndTheMovPlayWhole) {
  EXPECT_EQ(sizes_through_decodebin(data_path("real/video/dcp_2k.mxf")),
            std::pair(std::string(), std::vector<Size>(24, {1998, 1080})));
  EXPECT_EQ(sizes_through_decodebin(data_path("real/video/quicktime_jpeg2000.mov")),
            std::pair(std::string(), std::vector<Size>(25, {320, 240})));
}

TEST_P(SharedFiles, TextBetweenPicturesLosesNoneAndIsTold) {
  for (const char* rest :
       {" ! jp2cudadec", " ! tee ! jp2cudadec", " blocksize=100000 ! tee ! jp2cudadec", " ! decodebin"}) {
    const Played played =
        play("filesrc location=" + data_path("stress/jp2-with-text-between.jp2s").string() + rest + kSink);
    EXPECT_EQ(played.error, "");
    EXPECT_EQ(played.frames.size(), 10U) << rest;
    EXPECT_GE(played.warnings_with("not JPEG 2000"), 1U) << rest;
  }
}

TEST_P(SharedFiles, WhatTheLibraryWarnsOfIsPostedOnceForARunOfFrames) {
  for (const char* name : {"reported/palette_cmap_junk.jp2", "reported/three_codestreams.jpx"}) {
    const Data file = read_file(data_path(name));
    const std::vector<std::string> warnings = value_of(Image::open(file)).warnings();
    ASSERT_EQ(warnings.size(), 1U) << name;
    for (const char* rest :
         {" ! jp2cudadec", " ! tee ! jp2cudadec", " blocksize=1000000 ! tee ! jp2cudadec", " ! decodebin"}) {
      const Played played = play("filesrc location=" + save(file + file + file) + rest + kSink);
      EXPECT_EQ(played.frames.size(), 3U) << name << rest;
      EXPECT_EQ(played.warnings_with(warnings[0]), 1U)
          << name << rest << ::testing::PrintToString(played.warnings);
    }
  }
}

TEST_P(SharedFiles, TheTwoFieldFileIsWoven) {
  EXPECT_TRUE(shows(play_buffers({read_file(data_path("quirks/two_fields.j2k"))}),
                    {{read_pgx(data_path("quirks/two_fields_0.pgx"))}}));
}

ON_ALL_BACKENDS(SharedFiles);

}  // namespace
}  // namespace jp2cuda::testing
