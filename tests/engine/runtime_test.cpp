// Frames in flight, launches, slices and memory, through the public API.
#include <thread>

#include "tests/api/jobs.h"
#include "tests/support/edit.h"

namespace jp2cuda::testing {
namespace {

using Runtime = BackendTest;

TEST_P(Runtime, GivesFramesBackInOrder) {
  const std::deque<Job> jobs = varied_jobs(24);
  for (u32 i = 0; i < jobs.size(); ++i) ASSERT_TRUE(decoder().submit(jobs[i].request(i)).ok());
  for (u32 i = 0; i < jobs.size(); ++i) {
    EXPECT_EQ(decoder().receive().value().tag, i);
    EXPECT_TRUE(matches(jobs[i].out.channels(), jobs[i].expected));
  }
  EXPECT_FALSE(decoder().receive());
  EXPECT_EQ(decoder().stats().peak_in_flight, 24U);
}

TEST_P(Runtime, EightDecodersAtOnceAreEachExact) {
  std::vector<std::jthread> threads;
  for (u32 t = 0; t < 8; ++t) {
    const Recipe recipe{.seed = t, .ht = t % 2 == 1, .tile = {32, 32}};
    threads.emplace_back([recipe, stream = encode(recipe)] {
      Decoder own = value_of(Decoder::create({GetParam()}));
      for (int i = 0; i < 20; ++i) EXPECT_TRUE(is_exactly(testing::decode(own, stream), picture_of(recipe)));
    });
  }
}

TEST_P(Runtime, CancelledFramesAreStillReceivedAndNotCountedAsBad) {
  config.max_threads = 1;
  const std::deque<Job> jobs = varied_jobs(10);
  Gate gate(decoder());
  for (const Job& job : jobs) ASSERT_TRUE(decoder().submit(job.request()).ok());
  decoder().cancel();
  gate.open(decoder());
  for (const Job& job : jobs) {
    EXPECT_TRUE(is_refused(decoder().receive().value().status, Code::cancelled, "cancelled"));
    EXPECT_EQ(job.out.memory[0][0], HostPlanes::kJunk);
  }
  EXPECT_EQ(decoder().stats().frames_dropped, 0U);
  EXPECT_TRUE(is_exactly(decode(jobs[0].stream), jobs[0].expected));
}

TEST_P(Runtime, NoMoreThanMaxFramesInFlightStartWhenTheCallerSubmitsAhead) {
  config.max_frames_in_flight = 3;
  const std::deque<Job> jobs = varied_jobs(12);
  for (const Job& job : jobs) ASSERT_TRUE(decoder().submit(job.request()).ok());
  for (u32 i = 0; i < 2; ++i) EXPECT_TRUE(jobs[i].is_exact(decoder().receive().value()));
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  for (u32 i = 5; i < jobs.size(); ++i) EXPECT_EQ(jobs[i].out.memory[0][0], HostPlanes::kJunk) << i;
  for (u32 i = 2; i < jobs.size(); ++i) EXPECT_TRUE(jobs[i].is_exact(decoder().receive().value()));
  EXPECT_EQ(decoder().stats().peak_in_flight, 3U);
}

TEST_P(Runtime, MaxFramesInFlightAndMaxMemoryEachBoundTheDepth) {
  const Job job({.size = {256, 256}});
  config.max_frames_in_flight = 5;
  EXPECT_EQ(decoder().depth_limit(job.request()), 5U);
  config.max_memory = 8 << 20;
  // A frame's input and destination take 0.9 MB, and decoding it takes more than that again.
  EXPECT_LE(value_of(Decoder::create(config)).depth_limit(job.request()), 4U);
  config.max_memory = 64 << 20;
  EXPECT_EQ(value_of(Decoder::create(config)).depth_limit(job.request()), 5U);
}

TEST_P(Runtime, TheTablesOfManySmallBlocksCountAgainstMaxMemory) {
  config.max_memory = 64 << 20;
  config.max_frames_in_flight = 1000;
  const u32 usual = decoder().depth_limit(Job({.size = {256, 256}}).request());
  for (const Recipe& recipe : {Recipe{.size = {256, 256}, .block = {4, 4}},
                               Recipe{.size = {256, 256}, .precincts = {{3, 3}, {3, 3}, {3, 3}}}}) {
    EXPECT_LT(decoder().depth_limit(Job(recipe).request()), usual * 2 / 3);
  }
}

TEST_P(Runtime, AFrameTooLargeForItsMemoryIsDecodedInSlices) {
  config.max_memory = 1 << 20;
  const Recipe recipe{.size = {301, 700},
                      .channels = {{8}, {8, false, 2, 2}, {8, false, 2, 2}},
                      .block = {32, 32},
                      .origin = {2, 2},
                      .tile = {128, 64}};
  const Data stream = encode(recipe);
  EXPECT_TRUE(is_exactly(decode(stream), picture_of(recipe)));

  const Image image = value_of(Image::open(stream));
  Decoder unbounded = value_of(Decoder::create({GetParam()}));
  for (const PixelFormat format : {PixelFormat::i420, PixelFormat::nv12, PixelFormat::bgrx}) {
    const Appearance appearance = value_of(image.appearance());
    const HostPlanes sliced(value_of(image.extent()),
                            PictureLayout{format, appearance, value_of(ColorManager().plan(image)).ycbcr});
    const HostPlanes whole(value_of(image.extent()), sliced.destination.layout);
    ASSERT_TRUE(decoder().submit({image, {}, sliced.destination}).ok() &&
                unbounded.submit({image, {}, whole.destination}).ok());
    ASSERT_TRUE(decoder().receive().value().status.ok() && unbounded.receive().value().status.ok());
    EXPECT_TRUE(sliced.memory == whole.memory) << format_info(format).name;
  }
}

TEST_P(Runtime, AFrameThatCannotFitAtAllIsRefused) {
  config.max_memory = 20000;
  EXPECT_TRUE(
      is_refused(decode(encode({.size = {500, 100}})).status, Code::out_of_memory, "max-memory is 20000"));
}

TEST_P(Runtime, AnUnfitDestinationIsRefusedAtOnce) {
  const Job job({.channels = {{12}}});
  const auto refusal = [&](auto change) {
    Request request = job.request();
    change(request.destination);
    return decoder().submit(request);
  };
  EXPECT_TRUE(is_refused(refusal([](Destination& d) { d.planes.clear(); }), Code::bad_request,
                         "0 planes, but needs 1"));
  EXPECT_TRUE(is_refused(refusal([](Destination& d) { d.planes[0].pitch = 8; }), Code::bad_request,
                         "at least 256 bytes"));
  EXPECT_TRUE(
      is_refused(refusal([](Destination& d) { ++d.planes[0].pitch; }), Code::bad_request, "multiples of 4"));
  EXPECT_TRUE(is_refused(refusal([](Destination& d) { d.layout = ChannelLayout{1}; }), Code::bad_request,
                         "12 bits do not fit"));
  EXPECT_TRUE(is_refused(refusal([](Destination& d) { d.layout = PictureLayout{}; }), Code::bad_request,
                         "appearance"));
  EXPECT_FALSE(decoder().receive());
}

ON_ALL_BACKENDS(Runtime);

class DeviceRuntime : public BackendTest {
 protected:
  // What a decode adds to a counter.
  u64 cost(u64 Stats::*counter, const Data& stream, const Selection& selection = {}) {
    const u64 before = decoder().stats().*counter;
    EXPECT_EQ(decode(stream, selection).status.message, "");
    return decoder().stats().*counter - before;
  }
};

TEST_P(DeviceRuntime, APictureTakesNoMoreLaunchesIn1024TilesThanInOne) {
  for (const bool ht : {false, true}) {
    Recipe recipe{.size = {512, 512}, .ht = ht, .color_transform = true, .levels = 3};
    const u64 untiled = cost(&Stats::launches, encode(recipe));
    recipe.tile = {16, 16};
    EXPECT_GT(untiled, 3U);
    EXPECT_LE(cost(&Stats::launches, encode(recipe)), untiled);
  }
}

TEST_P(DeviceRuntime, PartialDecodingSkipsTheWork) {
  for (const Size tile : {Size{}, Size{64, 64}}) {
    const Data stream = encode({.size = {512, 512},
                                .channels = {{8}},
                                .levels = 2,
                                .block = {16, 16},
                                .tile = tile,
                                .ratios = {30, 0}});
    for (const auto counter : {&Stats::blocks_decoded, &Stats::bytes_uploaded}) {
      const u64 all = cost(counter, stream);
      EXPECT_LT(cost(counter, stream, {.region = Rect{200, 200, 50, 50}}), all / 10);
      EXPECT_LT(cost(counter, stream, {.reduce = 2}), all / 5);
    }
    EXPECT_LT(cost(&Stats::bytes_uploaded, stream, {.layers = 1}), cost(&Stats::bytes_uploaded, stream) / 2);
  }
}

// Each slice would read the whole tile again, through the reader, if its packets were not kept.
TEST_P(DeviceRuntime, TheSlicesOfATallTileDoNotEachReadIt) {
  const Job job({.size = {64, 4000}, .channels = {{8}}, .block = {16, 16}});
  const u64 unsliced = testing::decode(decoder(), job.stream).status.ok() ? decoder().stats().launches : 0;
  config.max_memory = 200000;
  Decoder tight = value_of(Decoder::create(config));
  const auto reader = std::make_shared<LoggingReader>(job.stream);
  const Image image = value_of(open_source(ByteSource(reader)));
  reader->log.clear();
  ASSERT_TRUE(tight.submit({image, {}, job.out.destination}).ok());
  EXPECT_TRUE(job.is_exact(tight.receive().value()));
  EXPECT_GT(tight.stats().launches, 10 * unsliced);
  u64 bytes_read = 0;
  for (const ByteRange& range : reader->log) bytes_read += range.length;
  EXPECT_LE(bytes_read, 2 * job.stream.size());  // the first slice proves too tall, and is tried again
  EXPECT_LT(tight.stats().blocks_decoded, 2 * decoder().stats().blocks_decoded);
}

// The budget holds one frame's working memory and one more picture, and a third would force slices.
TEST_P(DeviceRuntime, TheOldestPicturesInputAndDestinationNeverCount) {
  const Job job({.size = {256, 256}, .channels = {{8}}, .ratios = {20}});
  const HostPlanes other(value_of(job.image.extent()), ChannelLayout{});
  ASSERT_EQ(decode(job.stream).status.message, "");
  const Stats alone = decoder().stats();
  config.max_memory = (alone.device.peak_bytes + alone.pinned.peak_bytes) + 256 * 256 * 4 * 3 / 2;
  Decoder tight = value_of(Decoder::create(config));
  ASSERT_EQ(tight.depth_limit(job.request()), 2U);
  for (int i = 0; i < 10; ++i) {
    ASSERT_TRUE(tight.submit({job.image, {}, i % 2 ? other.destination : job.out.destination}).ok());
    EXPECT_TRUE(i == 0 || tight.receive().value().status.ok());
  }
  EXPECT_TRUE(tight.receive().value().status.ok());
  EXPECT_EQ(tight.stats().launches, 10 * alone.launches);
}

TEST_P(DeviceRuntime, ASteadyStreamAllocatesNothingOnceWarm) {
  const Data stream = encode({});
  decode(stream);
  for (int i = 0; i < 20; ++i) decode(stream);
  const Stats stats = decoder().stats();
  EXPECT_EQ(stats.device.allocated + stats.pinned.allocated, 3U);
  EXPECT_EQ(stats.device.reused, 40U);
  EXPECT_EQ(stats.device.used_bytes, 0U);
}

TEST_P(DeviceRuntime, ManyFramesAtOnceStayWithinMaxMemory) {
  config.max_memory = 600000;
  config.max_cached_memory = 0;
  const std::deque<Job> jobs = varied_jobs(30);
  for (const Job& job : jobs) ASSERT_TRUE(decoder().submit(job.request()).ok());
  for (const Job& job : jobs) {
    EXPECT_EQ(decoder().receive().value().status.message, "");
    EXPECT_TRUE(matches(job.out.channels(), job.expected));
    const Stats stats = decoder().stats();
    EXPECT_LE(stats.device.used_bytes + stats.pinned.used_bytes, config.max_memory);
  }
  EXPECT_LE(decoder().stats().device.peak_bytes, config.max_memory);
  EXPECT_EQ(decoder().stats().device.rejected, decoder().stats().device.allocated);
}

TEST_P(DeviceRuntime, DepthGrowsWhileDecodingIsSlowAndShrinksWhileTheReceiverIs) {
  const Job job({.size = {128, 128}});
  std::deque<HostPlanes> outputs;
  const auto run = [&](int frames, std::chrono::milliseconds pause) {
    for (int i = 0; i < frames; ++i) {
      while (!decoder().full()) {
        ASSERT_TRUE(
            decoder()
                .submit({job.image,
                         {},
                         outputs.emplace_back(value_of(job.image.extent()), ChannelLayout{}).destination})
                .ok());
      }
      std::this_thread::sleep_for(pause);
      ASSERT_TRUE(decoder().receive());
      outputs.pop_front();
    }
  };
  config.max_frames_in_flight = 6;
  run(30, {});
  EXPECT_EQ(decoder().stats().peak_in_flight, 6U);
  for (int round = 0; round < 10 && outputs.size() > 1; ++round) {
    run(4, std::chrono::milliseconds(50 << round / 3));
  }
  EXPECT_EQ(outputs.size(), 1U);
  while (decoder().receive()) {
  }
}

TEST_P(DeviceRuntime, StagesAreTimedOnlyOnRequest) {
  const Data stream = encode({});
  const Image image = value_of(Image::open(stream));
  const HostPlanes out(value_of(image.extent()),
                       PictureLayout{PixelFormat::nv12, value_of(image.appearance()), {}});
  for (const bool timed : {false, true}) {
    ASSERT_TRUE(decoder().submit({image, {}, out.destination, 0, timed}).ok());
    for (const auto time : StageTimes(decoder().receive().value().times)) EXPECT_EQ(time.count() > 0, timed);
  }
}

ON_KERNEL_BACKENDS(DeviceRuntime);

}  // namespace
}  // namespace jp2cuda::testing
