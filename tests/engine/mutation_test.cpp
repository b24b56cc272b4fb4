// Seeded mutations of good streams. None may crash, hang, or harm the frame after it.
#include <deque>

#include "tests/support/backends.h"
#include "tests/support/odd_streams.h"

namespace jp2cuda::testing {
namespace {

class Mutations : public BackendTest {
 protected:
  // Submits the stream if it opens, cut down to a region if it claims to be large.
  void submit(Data stream, std::mt19937& random) {
    const auto bytes = std::make_shared<Data>(std::move(stream));
    const Result<Image> image = Image::open(*bytes, bytes);
    if (!image.ok()) return check_message(image.status().message);
    const Selection selection{.reduce = pick(random, 0, 3) / 3, .region = Rect{0, 0, 200, 200}};
    const Result<Extent> extent = image->extent(selection);
    if (!extent.ok()) return check_message(extent.status().message);
    const Layout picture = PictureLayout{
        pixel_formats()[random() % pixel_formats().size()].format, value_of(image->appearance()), {}};
    outputs_.emplace_back(*extent, pick(random, 0, 1) ? picture : ChannelLayout{});
    ASSERT_EQ(decoder().submit({*image, selection, outputs_.back().destination}).message, "");
  }

  void receive_all() {
    for (; !outputs_.empty(); outputs_.pop_front()) {
      const Frame frame = decoder().receive().value();
      EXPECT_NE(frame.status.code, Code::device) << frame.status.message;
      EXPECT_TRUE(outputs_.front().padding_untouched());
      if (!frame.status.ok()) check_message(frame.status.message);
    }
  }

  static void check_message(const std::string& message) {
    EXPECT_TRUE(!message.empty() && std::all_of(message.begin(), message.end(), [](char c) {
      return c >= ' ' && c <= '~';
    })) << message;
  }

  // Until this many mutated frames have reached the decoder.
  void run(u32 frames) {
    const std::vector<Data> seeds = varied_streams();
    const Recipe good{.color_transform = true};
    const Data good_stream = encode(good);
    std::mt19937 random(1);
    for (u32 batch = 0; batch < frames / 50; ++batch) {
      while (outputs_.size() < 50 && !HasFatalFailure()) {
        submit(mutate(seeds[random() % seeds.size()], random), random);
      }
      receive_all();
      ASSERT_TRUE(is_exactly(decode(good_stream), picture_of(good))) << "after batch " << batch;
    }
    EXPECT_GT(decoder().stats().frames_damaged, frames / 4);
  }

 private:
  std::deque<HostPlanes> outputs_;
};

TEST_P(Mutations, AThousandLeaveTheNextFrameExact) { run(1000); }

ON_ALL_BACKENDS(Mutations);

using ManyMutations = Mutations;

TEST_P(ManyMutations, TenThousandPassThroughOneContext) { run(10000); }

ON_BACKENDS(ManyMutations, Backend::cuda);

}  // namespace
}  // namespace jp2cuda::testing
