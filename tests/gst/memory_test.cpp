// The memory that the element offers, holds and sends on.
#include <malloc.h>

#include <atomic>

#include "tests/gst/element_test.h"

namespace jp2cuda {
namespace {

constexpr std::uint64_t kAmpleMemory = std::uint64_t(1) << 40;
std::atomic<std::uint64_t> pretended_memory = kAmpleMemory;

}  // namespace

// The plugin calls this in the place of the library's, so that a test can put it in a small container.
std::uint64_t host_memory() noexcept { return pretended_memory; }

}  // namespace jp2cuda

namespace jp2cuda::testing {
namespace {

class ElementMemory : public ElementTest {
 protected:
  ~ElementMemory() override { pretended_memory = kAmpleMemory; }

  // Counts the bytes of input that have not been given back.
  struct Tally {
    void push(Pipeline& pipeline, const Data& bytes, GstClockTime pts, guint flags = 0) {
      GstBuffer* buffer = new_buffer(bytes, pts, flags);
      const auto release = [](gpointer self, GstMiniObject* memory) {
        static_cast<Tally*>(self)->held -= GST_MEMORY_CAST(memory)->size;
      };
      gst_mini_object_weak_ref(GST_MINI_OBJECT(gst_buffer_peek_memory(buffer, 0)), release, this);
      peak = std::max(peak, held += bytes.size());
      chain(pipeline, buffer);
    }

    std::atomic<u64> held = 0;
    u64 peak = 0;
  };
};

// With malloc filling its blocks with a different byte each time, anything left unwritten differs.
TEST_P(ElementMemory, NoByteOfAFrameIsLeftUninitialised) {
  const auto frames_with = [](int filling, const std::string& caps) {
    mallopt(M_PERTURB, filling);
    const auto pipeline = make_fed("image/x-jpc", "! " + caps);
    std::vector<Data> frames;
    pipeline->watch("sink", "sink", [&](GstPad*, GstBuffer* buffer) { frames.push_back(bytes_of(buffer)); });
    for (const Size size : {Size{64, 47}, {64, 46}, {40, 8}, {33, 9}, {8, 1}, {64, 47}, {64, 47}}) {
      push(*pipeline, encode({.size = size, .levels = 0}));
    }
    EXPECT_EQ(finish(*pipeline).error, "") << caps;
    mallopt(M_PERTURB, 0);
    return frames;
  };
  gst_init(nullptr, nullptr);
  for (const FormatInfo& format : pixel_formats()) {
    if (gst_video_format_from_string(format.name) == GST_VIDEO_FORMAT_UNKNOWN) continue;
    const std::string caps = std::string("video/x-raw,format=") + format.name;
    EXPECT_TRUE(frames_with(0x11, caps) == frames_with(0x66, caps)) << format.name;
  }
}

TEST_P(ElementMemory, APoolOfOrdinaryMemoryDownstreamIsPassedOver) {
  const auto pipeline = make(from_mj2() + " ! queue" + kSink);
  GstBufferPool* pool = gst_video_buffer_pool_new();
  offer_pool(*pipeline, pool);
  pipeline->watch("sink", "sink", [&](GstPad*, GstBuffer* buffer) { EXPECT_NE(buffer->pool, pool); });
  EXPECT_TRUE(shows(finish(*pipeline), media_pictures()));
}

TEST_P(ElementMemory, SourcesReadLargeBlocksIntoPinnedMemory) {
  const Recipe recipe{.size = {300, 300}};
  const Data stream = encode(recipe);
  ASSERT_GT(stream.size(), 100000U);
  const std::string file = "filesrc name=file location=" + save(stream);
  for (const std::string parser : {"", " ! jp2cudaparse"}) {
    const std::string rest = " ! queue" + parser + " ! jp2cudadec name=dec" + kSink;
    for (const u64 block : {4096, 8000000}) {
      auto pipeline = make(file + rest);
      pipeline->set("file", "blocksize", std::to_string(block));
      GstBuffer* kept = nullptr;
      pipeline->watch("file", "src",
                      [&](GstPad*, GstBuffer* buffer) { kept = kept ? kept : gst_buffer_ref(buffer); });
      EXPECT_TRUE(shows(finish(*pipeline), {picture_of(recipe)}));
      // GStreamer's own allocator adds room for alignment.
      EXPECT_EQ(gst_buffer_peek_memory(kept, 0)->maxsize == gst_buffer_get_size(kept),
                block > 4096 && GetParam() != Backend::cpu)
          << block << parser;
      pipeline.reset();
      EXPECT_TRUE(bytes_of(kept) == first_bytes(stream, std::min<u64>(block, stream.size())));
      gst_buffer_unref(kept);
    }
  }
}

// Later ones are gathered in memory that was sized by the one before.
TEST_P(ElementMemory, PicturesThatGrowAndShrinkAreGatheredWhole) {
  Data joined;
  std::vector<Planes> expected;
  for (const u32 side : {200, 201, 300, 190, 20, 200}) {
    const Recipe recipe{.size = {side, side}, .seed = side, .ht = true};
    joined = joined + encode(recipe);
    expected.push_back(picture_of(recipe));
  }
  for (const char* rest : {" ! tee ! jp2cudadec", " ! tee ! decodebin"}) {
    EXPECT_TRUE(shows(play("filesrc location=" + save(joined) + rest + kSink), expected)) << rest;
  }
}

TEST_P(ElementMemory, APictureOverMaxMemoryIsLetGoBeforeTheNextIsRead) {
  const Data stream = jp2_file(encode(numbered(0)), colr(16), box("free", Data(3000000)));
  Tally tally;
  const auto pipeline = make_driven("max-memory=2000000");
  for (u32 i = 0; i < 20; ++i) {
    tally.push(*pipeline, stream, i * kFrameTime);
    EXPECT_EQ(tally.held, i == 0 ? stream.size() : 0) << i;  // a lone picture is kept, for pans
  }
  EXPECT_TRUE(shows(end_driven(*pipeline), std::vector(20, picture_of(numbered(0)))));
}

TEST_P(ElementMemory, ReversePlayHoldsNoMoreThanMaxMemory) {
  const Data stream = jp2_file(encode(numbered(0)), colr(16), box("free", Data(600000)));
  Tally tally;
  const auto pipeline = make_driven("max-memory=2000000", -1);
  for (u32 i = 0; i < 10; ++i) {
    tally.push(*pipeline, stream, i * kFrameTime, i == 0 ? GST_BUFFER_FLAG_DISCONT : 0);
  }
  const Played played = end_driven(*pipeline);
  EXPECT_TRUE(shows(played, std::vector(3, picture_of(numbered(0)))));
  EXPECT_EQ(played.warnings_with("max-memory is 2000000"), 7U);
  EXPECT_LE(tally.peak, 2000000 + stream.size());
}

TEST_P(ElementMemory, AnEndlessFrameIsCutOff) {
  Dissected endless(encode(numbered(0)));
  endless.parts[0].false_length = 0;
  endless.end.clear();
  const auto pipeline = make_driven("max-memory=20000000");
  Tally tally;
  tally.push(*pipeline, endless.join(), 0);
  for (int i = 0; i < 21; ++i) tally.push(*pipeline, Data(1000000, 1), 0);
  EXPECT_EQ(pipeline->stat("frames-decoded") + pipeline->stat("frames-dropped"), 1U);
}

TEST_P(ElementMemory, WithNoMaxMemoryReversePlayStaysWithinTheContainer) {
  pretended_memory = 8000000;
  const Data stream = jp2_file(encode(numbered(0)), colr(16), box("free", Data(600000)));
  const auto pipeline = make_driven("", -1);
  for (u32 i = 0; i < 10; ++i) chain(*pipeline, new_buffer(stream, i * kFrameTime));
  const Played played = end_driven(*pipeline);
  EXPECT_TRUE(shows(played, std::vector(3, picture_of(numbered(0)))));
  EXPECT_EQ(played.warnings_with("a quarter of the host's memory is 2000000"), 7U);
}

TEST_P(ElementMemory, WithNoMaxMemoryAnEndlessBoxIsCutOffWithinTheContainer) {
  pretended_memory = 32000000;
  const Data start =
      first_bytes(jp2_file(encode(numbered(0)), colr(16)), 32) + number(1000000000, 4) + text("free");
  const auto pipeline = make_driven();
  chain(*pipeline, new_buffer(start, 0));
  for (int i = 0; i < 30; ++i) chain(*pipeline, new_buffer(Data(1000000, 1), 0));
  GstQuery* drain = gst_query_new_drain();
  gst_pad_query(pipeline->pad("dec", "sink"), drain);
  gst_query_unref(drain);
  EXPECT_GE(pipeline->stat("frames-dropped"), 1U);
}

TEST_P(ElementMemory, MaxPixelsCountsThePixelsThatAreOutput) {
  const Data stream = encode(numbered(0));
  EXPECT_TRUE(shows(play_buffers({stream}, "max-pixels=1536"), {picture_of(numbered(0))}));
  EXPECT_NE(
      play_buffers({stream}, "max-pixels=1535").error.find("48x32 is over the limit: max-pixels is 1535"),
      std::string::npos);
  EXPECT_EQ(play_buffers({stream}, "max-pixels=384 reduce=1").frames.size(), 1U);
  EXPECT_EQ(play_buffers({stream, encode({}), stream}, "max-pixels=1536").frames.size(), 2U);
}

ON_ALL_BACKENDS(ElementMemory);

}  // namespace
}  // namespace jp2cuda::testing
