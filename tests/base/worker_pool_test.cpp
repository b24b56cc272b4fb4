#include "core/base/worker_pool.h"

#include <gtest/gtest.h>

#include <atomic>
#include <future>
#include <stdexcept>

namespace jp2cuda {
namespace {

// One thread opens it, and others wait for that.
class Gate {
 public:
  void open() { promise_.set_value(); }
  bool opens() const { return future_.wait_for(std::chrono::seconds(20)) == std::future_status::ready; }

 private:
  std::promise<void> promise_;
  std::shared_future<void> future_ = promise_.get_future();
};

TEST(WorkerPools, ALoopRunsEachIndexOnce) {
  for (const u32 threads : {1U, 4U}) {
    WorkerPool pool(threads);
    for (const u32 count : {0U, 1U, 3U, 100U}) {
      std::vector<std::atomic<u32>> runs(count);
      pool.parallel_for(count, pool.max_threads(), [&](u32 index) { ++runs.at(index); });
      for (const std::atomic<u32>& run : runs) EXPECT_EQ(run, 1U);
    }
  }
}

TEST(WorkerPools, ALoopThrowsTheFailureOfItsLowestIndex) {
  WorkerPool pool(4);
  try {
    pool.parallel_for(100, pool.max_threads(), [](u32 index) {
      if (index % 10 == 7) throw std::runtime_error(std::to_string(index));
    });
    FAIL() << "nothing was thrown";
  } catch (const std::runtime_error& error) {
    EXPECT_STREQ(error.what(), "7");
  }
}

TEST(WorkerPools, ALoopDoesNotWaitForBusyThreads) {
  Gate loop_ended;
  WorkerPool pool(2);
  for (u32 i = 0; i < pool.max_threads(); ++i) pool.post([&] { EXPECT_TRUE(loop_ended.opens()); });
  pool.parallel_for(8, pool.max_threads(), [](u32) {});
  loop_ended.open();
}

TEST(WorkerPools, AThreadThatComesFreeJoinsALoopUnderWay) {
  Gate loop_began;
  Gate helper_came;
  WorkerPool pool(2);
  for (u32 i = 0; i < pool.max_threads(); ++i) pool.post([&] { EXPECT_TRUE(loop_began.opens()); });
  pool.parallel_for(2, pool.max_threads(), [&](u32 index) {
    if (index == 1) return helper_came.open();
    loop_began.open();
    EXPECT_TRUE(helper_came.opens());
  });
}

}  // namespace
}  // namespace jp2cuda
