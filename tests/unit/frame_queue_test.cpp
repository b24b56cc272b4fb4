#include "core/decoder/frame_queue.h"

#include "tests/support/backends.h"

namespace jp2cuda::testing {
namespace {

class Admission : public ::testing::Test {
 protected:
  static constexpr u64 kBudget = 100;

  void push(std::initializer_list<u64> sizes) {
    for (const u64 bytes : sizes) queue_.push({value_of(Image::open(stream_))}, {}, bytes, 1);
  }

  // The sizes of the frames that may start now.
  std::vector<u64> admit() {
    std::vector<u64> sizes;
    while (FrameQueue::Entry* entry = queue_.admit(kBudget)) {
      sizes.push_back(running_.emplace_back(entry)->bytes);
    }
    return sizes;
  }

  void end_oldest() {
    queue_.release(*running_.front());
    queue_.finish(*running_.front());
    running_.pop_front();
    EXPECT_TRUE(queue_.pop());
  }

 private:
  const Data stream_ = encode({});
  FrameQueue queue_;
  std::deque<FrameQueue::Entry*> running_;
};

TEST_F(Admission, FramesStartInOrderAsTheBudgetHasRoom) {
  push({40, 50, 30, 10, 20});
  EXPECT_EQ(admit(), (std::vector<u64>{40, 50}));
  end_oldest();
  EXPECT_EQ(admit(), (std::vector<u64>{30, 10}));
  end_oldest();
  EXPECT_EQ(admit(), std::vector<u64>{20});
}

TEST_F(Admission, AFrameLargerThanTheBudgetRunsAlone) {
  push({10, 500, 20});
  EXPECT_EQ(admit(), std::vector<u64>{10});
  end_oldest();
  EXPECT_EQ(admit(), std::vector<u64>{500});
  end_oldest();
  EXPECT_EQ(admit(), std::vector<u64>{20});
}

}  // namespace
}  // namespace jp2cuda::testing
