// In a crowd of batches, the launcher's few threads queue all the work.
#include <future>

#include "core/base/tuning.h"
#include "core/engine/gpu_engine.h"
#include "tests/support/backends.h"
#include "tests/support/faulty_device.h"

namespace jp2cuda::testing {
namespace {

class Launcher : public ::testing::Test {
 protected:
  // It starts on this thread, which stands for a worker. A picture that does not fail must be exact.
  Status decode_among(u32 batches) {
    const Image image = value_of(Image::open(stream_));
    const HostPlanes out(value_of(image.extent()), ChannelLayout{});
    Task task({image, {}, out.destination}, {out.destination.layout});
    task.request.destination.after_legacy_stream = true;
    task.whole = task.source().selected_area({});
    task.cost = engine_.cost_of(task);
    std::promise<void> ended;
    std::future<void> end = ended.get_future();
    [](GpuEngine& engine, Task* only, u32 in_flight, std::promise<void> promise) -> DetachedRoutine {
      co_await engine.decode({&only, 1}, in_flight);
      promise.set_value();
    }(engine_, &task, batches, std::move(ended));
    end.get();
    EXPECT_TRUE(!task.frame.status.ok() || matches(out.channels(), picture_of(recipe_)));
    EXPECT_EQ(device->busy_buffers(), 0U);
    return task.frame.status;
  }

  ~Launcher() override { workers_.reset(); }

  const std::shared_ptr<FaultyDevice> device = std::make_shared<FaultyDevice>();

 private:
  const Recipe recipe_{.size = {24, 24}};
  const Data stream_ = encode(recipe_);
  const std::shared_ptr<Ledger> ledger_ = std::make_shared<Ledger>(device, 1 << 30, std::nullopt);
  std::unique_ptr<WorkerPool> workers_ = std::make_unique<WorkerPool>(1);
  GpuEngine engine_{*device, *ledger_, *workers_};
};

TEST_F(Launcher, TakesOverTheUploadsOnlyInACrowd) {
  std::set<std::thread::id> threads;
  device->before_upload = [&](const u8*) { threads.insert(std::this_thread::get_id()); };
  EXPECT_EQ(decode_among(tuning::kBatchesForLauncher - 1).message, "");
  EXPECT_EQ(threads, std::set{std::this_thread::get_id()});
  for (int i = 0; i < 3; ++i) EXPECT_EQ(decode_among(tuning::kBatchesForLauncher).message, "");
  EXPECT_GT(threads.size(), 1U);
  EXPECT_LE(threads.size(), 1 + tuning::kLauncherThreads);
}

TEST_F(Launcher, ReportsEachCallThatFails) {
  ASSERT_EQ(decode_among(tuning::kBatchesForLauncher).message, "");
  for (u64 call = 1;; ++call) {
    device->fail_calls(call, call);
    const Status status = decode_among(tuning::kBatchesForLauncher);
    EXPECT_EQ(status.ok(), device->failures() == 0) << call;
    if (device->failures() > 0) continue;
    EXPECT_GT(call, 4U);
    break;
  }
}

}  // namespace
}  // namespace jp2cuda::testing
