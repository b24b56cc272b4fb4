// Decoders with default limits share an engine.
#include <algorithm>
#include <deque>
#include <filesystem>
#include <fstream>

#include "tests/support/backends.h"
#include "tests/support/edit.h"

namespace jp2cuda::testing {
namespace {

class SharedEngines : public BackendTest {
 protected:
  Decoder make(Config limits = {}) const {
    limits.backend = GetParam();
    return value_of(Decoder::create(limits));
  }

  static std::ptrdiff_t threads_named(const std::string& name) {
    return std::ranges::count_if(
        std::filesystem::directory_iterator("/proc/self/task"), [&](const auto& task) {
          std::string own;
          return std::getline(std::ifstream(task.path() / "comm"), own) && own == name;
        });
  }

  const Recipe recipe{.size = {40, 24}};
  const Data stream = encode(recipe);
};

TEST_P(SharedEngines, SixteenDecodersHaveOneWatcherAndOnePoolButTheirOwnCounts) {
  std::vector<Decoder> decoders;
  for (int i = 0; i < 16; ++i) {
    EXPECT_TRUE(is_exactly(testing::decode(decoders.emplace_back(make()), stream), picture_of(recipe)));
  }
  EXPECT_EQ(threads_named("jp2cuda-watcher"), 1);
  EXPECT_EQ(decoders.back().stats().frames_decoded, 1U);
  EXPECT_EQ(decoders.back().stats().device.allocated, 2U)
      << "the first frame's workspace and coefficients serve all";
  EXPECT_EQ(decoders.front().stats().device.reused, 30U);

  Decoder limited = make({.max_threads = 1});
  EXPECT_TRUE(testing::decode(limited, stream).status.ok());
  EXPECT_EQ(threads_named("jp2cuda-watcher"), 2);
  decoders.clear();
  EXPECT_EQ(make().stats().device.allocated, 0U) << "an engine ends with its last decoder";
}

TEST_P(SharedEngines, OneThatStopsFailsOrEndsHarmsNoOther) {
  const Image image = value_of(Image::open(stream));
  const Data cut = first_bytes(stream, stream.size() / 2);
  std::deque<HostPlanes> outputs;
  const auto submit = [&](Decoder& to, const Image& what) {
    ASSERT_TRUE(
        to.submit({what, {}, outputs.emplace_back(value_of(what.extent()), ChannelLayout{}).destination})
            .ok());
  };
  Decoder stopped = make();
  Decoder playing = make();
  for (int i = 0; i < 40; ++i) submit(stopped, image);
  for (int round = 0; round < 5; ++round) {
    {
      Decoder ending = make();
      for (int i = 0; i < 5; ++i) submit(ending, value_of(Image::open(cut)));
      submit(playing, image);
    }
    EXPECT_EQ(playing.receive().value().status.message, "");
    EXPECT_TRUE(matches(outputs.back().channels(), picture_of(recipe)));
  }
  for (int i = 0; i < 40; ++i) EXPECT_EQ(stopped.receive().value().status.message, "");
}

ON_KERNEL_BACKENDS(SharedEngines);

}  // namespace
}  // namespace jp2cuda::testing
