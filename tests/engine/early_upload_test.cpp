// A lone frame's pinned input goes up before its packets are read.
#include "core/schedule/frame_queue.h"
#include "tests/support/backends.h"
#include "tests/support/edit.h"
#include "tests/support/faulty_device.h"

namespace jp2cuda::testing {
namespace {

bool is_among(const u8* byte, Bytes bytes) {
  return std::less_equal()(bytes.data(), byte) && std::less_equal()(byte, &bytes.back());
}

class EarlyUpload : public ::testing::Test {
 protected:
  // Pinned memory that holds the stream.
  std::span<u8> pin(const Data& stream) {
    const Buffer& buffer = inputs_.emplace_back(device, MemoryKind::pinned, stream.size());
    std::ranges::copy(stream, buffer.data());
    return {buffer.data(), stream.size()};
  }

  // A frame that does not fail must be exact.
  Status decode_alone(FrameQueue& queue, const Image& image) {
    const HostPlanes out(value_of(image.extent()), ChannelLayout{});
    queue.submit({image, {}, out.destination}, out.destination.layout);
    const Status status = queue.receive().value().status;
    EXPECT_TRUE(!status.ok() || matches(out.channels(), picture_));
    EXPECT_EQ(device->busy_buffers(), 0U);
    return status;
  }

  Data encode_with_blocks(u32 side) const {
    Recipe other = recipe;
    other.block = {side, side};
    return encode(other);
  }

  // Over 128 KB, so that it is worth a transfer of its own.
  const Recipe recipe{.size = {420, 400}, .channels = {{16}}, .levels = 0};
  const std::shared_ptr<FaultyDevice> device = std::make_shared<FaultyDevice>();

 private:
  const Planes picture_ = picture_of(recipe);
  std::vector<Buffer> inputs_;
};

// The packets are wiped, and put back only when the transfer is queued.
TEST_F(EarlyUpload, TheSecondFramesTransferIsQueuedBeforeItsPacketsAreRead) {
  const Data stream = encode(recipe);
  const std::span<u8> input = pin(stream);
  const Image image = value_of(Image::open(input));
  FrameQueue queue(std::make_shared<JobQueue>(Config{}, device));
  ASSERT_EQ(decode_alone(queue, image).message, "");

  const std::size_t packet_bytes = Dissected(stream).parts[0].body.size();
  std::ranges::fill(input.last(packet_bytes + 2).first(packet_bytes), 0);
  u32 transfers = 0;
  device->before_upload = [&](const u8* from) {
    if (is_among(from, input) && ++transfers == 1) std::ranges::copy(stream, input.begin());
  };
  EXPECT_EQ(decode_alone(queue, image).message, "");
  EXPECT_EQ(transfers, 1U);
}

TEST_F(EarlyUpload, AFrameThatOutgrowsTheForecastGoesUpAgainButOnlyTheFirstTime) {
  const Image few_blocks = value_of(Image::open(pin(encode_with_blocks(64))));
  const std::span<u8> input = pin(encode_with_blocks(4));
  u32 transfers = 0;
  device->before_upload = [&](const u8* from) { transfers += is_among(from, input); };
  FrameQueue queue(std::make_shared<JobQueue>(Config{}, device));
  for (const u32 expected : {2, 3}) {
    EXPECT_EQ(decode_alone(queue, few_blocks).message, "");
    EXPECT_EQ(decode_alone(queue, value_of(Image::open(input))).message, "");
    EXPECT_EQ(transfers, expected);
  }
}

TEST_F(EarlyUpload, NoFailureEndsAFrameWhileItsInputIsOnTheBus) {
  Dissected too_deep(encode(recipe));
  overwrite(too_deep.main_header, too_deep.find(marker::kQcd), {0xE0, 0xF8});  // 37 bit-planes
  const Image first = value_of(Image::open(pin(encode_with_blocks(64))));
  const Image refused = value_of(Image::open(pin(too_deep.join())));
  const Image larger = value_of(Image::open(pin(encode_with_blocks(4))));
  for (u64 call = 1;; ++call) {
    SCOPED_TRACE(call);
    FrameQueue queue(std::make_shared<JobQueue>(Config{}, device));
    ASSERT_EQ(decode_alone(queue, first).message, "");
    device->fail_calls(call, call);
    const Status statuses[] = {decode_alone(queue, refused), decode_alone(queue, larger)};
    if (device->failures() == 0) {
      EXPECT_TRUE(is_refused(statuses[0], Code::unsupported, "bit-planes"));
      EXPECT_EQ(statuses[1].message, "");
      EXPECT_GT(call, 10U);
      break;
    }
    EXPECT_FALSE(statuses[0].ok());
    EXPECT_EQ(queue.stats().device.used_bytes + queue.stats().device.deferred_bytes, 0U);
  }
}

}  // namespace
}  // namespace jp2cuda::testing
