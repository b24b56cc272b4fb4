// Fails each call to the device in turn.
#include "core/schedule/frame_queue.h"
#include "tests/support/backends.h"
#include "tests/support/edit.h"
#include "tests/support/faulty_device.h"

namespace jp2cuda::testing {
namespace {

class DeviceFailures : public ::testing::Test {
 protected:
  // Frames that take every kind of call between them. Those that do not fail must be exact.
  std::vector<Status> decode_all(FrameQueue& queue) {
    std::deque<HostPlanes> outputs;
    for (std::size_t i = 0; i < streams.size(); ++i) {
      const Image image = value_of(Image::open(streams[i]));
      Destination destination = outputs.emplace_back(value_of(image.extent()), ChannelLayout{}).destination;
      destination.memory = i == 0 ? Memory::pinned : Memory::host;
      destination.after_stream = i == 0 ? this : nullptr;
      queue.submit({image, {}, destination, 0, i == 1}, destination.layout);
    }
    std::vector<Status> failures;
    for (std::size_t i = 0; i < streams.size(); ++i) {
      const Status status = queue.receive().value().status;
      if (!status.ok()) failures.push_back(status);
      EXPECT_TRUE(!status.ok() || matches(outputs[i].channels(), picture_of(recipes[i])));
    }
    return failures;
  }

  // Returns how many calls there were to fail.
  template <class Check>
  u64 fail_each_call(u64 in_a_row, Check check) {
    for (u64 call = 1;; ++call) {
      SCOPED_TRACE(call);
      const auto device = std::make_shared<FaultyDevice>();
      {
        FrameQueue queue(std::make_shared<JobQueue>(Config{.max_threads = 2, .max_memory = 300000}, device));
        device->fail_calls(call, call + in_a_row - 1);
        const std::vector<Status> failures = decode_all(queue);
        if (device->failures() == 0) return call - 1;
        check(failures, *device, queue.stats());

        device->fail_calls(1, 0);
        EXPECT_TRUE(decode_all(queue).empty());
        const Stats after = queue.stats();
        EXPECT_EQ(after.device.used_bytes + after.device.deferred_bytes + after.pinned.used_bytes +
                      after.pinned.deferred_bytes,
                  0U);
      }
      EXPECT_EQ(device->live_buffers(), 0U);
    }
  }

  // The third is sliced, and the fourth has enough before it to wait for its upload.
  const std::vector<Recipe> recipes = {{.size = {20, 20}},
                                       {.size = {24, 24}, .ht = true},
                                       {.size = {64, 200}, .levels = 1, .tile = {64, 64}},
                                       {.size = {16, 16}, .levels = 1}};
  const std::vector<Data> streams = {encode(recipes[0]), encode(recipes[1]), encode(recipes[2]),
                                     encode(recipes[3])};
};

TEST_F(DeviceFailures, OneFailureCostsOneBatchWhoseQueuedWorkIsWaitedFor) {
  EXPECT_GT(fail_each_call(1,
                           [](const std::vector<Status>& failures, const FaultyDevice& device, const Stats&) {
                             ASSERT_FALSE(failures.empty());
                             for (const Status& failure : failures) {
                               EXPECT_TRUE(is_refused(failure, Code::device, "fault 1"));
                             }
                             EXPECT_EQ(device.busy_buffers(), 0U);
                           }),
            50U);
}

TEST_F(DeviceFailures, IfTheWaitFailsTooBothAreToldAndTheMemoryIsHeldBack) {
  u32 failed_waits = 0;
  fail_each_call(1000, [&](const std::vector<Status>& failures, const FaultyDevice&, const Stats& stats) {
    ASSERT_FALSE(failures.empty());
    const auto has = [&](const char* text) {
      return std::any_of(failures.begin(), failures.end(),
                         [&](const Status& s) { return s.message.find(text) != std::string::npos; });
    };
    EXPECT_TRUE(std::all_of(failures.begin(), failures.end(),
                            [](const Status& s) { return s.message.starts_with("fault "); }));
    EXPECT_EQ(has("; waiting for the queued work failed too: fault"), stats.device.deferred_bytes > 0);
    failed_waits += stats.device.deferred_bytes > 0;
  });
  EXPECT_GT(failed_waits, 30U);
}

TEST_F(DeviceFailures, ACardThatIsShortOfMemoryTakesFewerAndSmallerSlices) {
  const auto device = std::make_shared<FaultyDevice>();
  FrameQueue queue(std::make_shared<JobQueue>(Config{.max_threads = 3}, device));
  device->limit_device_memory(200000);
  for (int i = 0; i < 5; ++i) EXPECT_TRUE(decode_all(queue).empty());
  device->limit_device_memory(0);
  FrameQueue starved(std::make_shared<JobQueue>(Config{}, device));
  const std::vector<Status> failures = decode_all(starved);
  ASSERT_EQ(failures.size(), streams.size());
  EXPECT_TRUE(is_refused(failures[0], Code::out_of_memory, "the card is full"));
}

TEST_F(DeviceFailures, AFrameWaitsForMemoryThatAnotherIsStillFreeing) {
  for (const std::optional<u64> cache : {std::optional<u64>(), std::optional<u64>(0)}) {
    const auto device = std::make_shared<FaultyDevice>();
    device->limit_device_memory(200000);
    device->time_to_free = std::chrono::milliseconds(10);
    FrameQueue queue(
        std::make_shared<JobQueue>(Config{.max_threads = 4, .max_cached_memory = cache}, device));
    for (int i = 0; i < 5; ++i) EXPECT_TRUE(decode_all(queue).empty());
  }
}

TEST_F(DeviceFailures, NothingIsAllocatedOrFreedOnTheWatchersThread) {
  for (const Config& config : {Config{}, Config{.max_cached_memory = 0}, Config{.max_memory = 300000}}) {
    const auto device = std::make_shared<FaultyDevice>();
    FrameQueue queue(std::make_shared<JobQueue>(config, device));
    for (int i = 0; i < 3; ++i) EXPECT_TRUE(decode_all(queue).empty());
    EXPECT_EQ(device->stalls_on_watcher(), 0U);
  }
}

}  // namespace
}  // namespace jp2cuda::testing
