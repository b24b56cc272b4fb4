#include "tests/support/backends.h"

namespace jp2cuda::testing {

void require_backend(Backend backend) {
  const Status status = probe(backend);
  if (!status.ok()) {
    if (backend != Backend::cuda || std::getenv("JP2CUDA_REQUIRE_GPU")) FAIL() << status.message;
    GTEST_SKIP() << status.message;
  }
  if (backend != Backend::cuda) return;
  // Pinned memory keeps the primary context alive, so that each test does not pay for a new one. A decoder
  // would keep the shared engine too, with its threads and with the pools of earlier tests.
  static const auto* const keeper = [] {
    Result<Decoder> decoder = Decoder::create({Backend::cuda});
    return new Result<std::shared_ptr<u8>>(decoder.ok() ? decoder->allocate_host(1) : decoder.status());
  }();
  ASSERT_TRUE(keeper->ok()) << keeper->status().message;
}

HostPlanes::HostPlanes(const Extent& extent, const Layout& layout)
    : sizes(value_of(plane_sizes(extent, layout))) {
  destination.layout = layout;
  for (const PlaneSize& size : sizes) {
    const std::size_t pitch = round_up(size.row_bytes, 8) + 8;
    destination.planes.push_back({memory.emplace_back(pitch * size.rows, kJunk).data(), pitch});
  }
}

Planes HostPlanes::channels(u32 sample_bytes) const {
  Planes planes;
  for (std::size_t p = 0; p < sizes.size(); ++p) {
    const Size size{u32(sizes[p].row_bytes / sample_bytes), u32(sizes[p].rows)};
    planes.push_back(
        read_samples(memory[p].data(), size, destination.planes[p].pitch, sample_bytes, sample_bytes));
  }
  return planes;
}

bool HostPlanes::padding_untouched() const {
  for (std::size_t p = 0; p < sizes.size(); ++p) {
    const std::size_t pitch = destination.planes[p].pitch;
    for (std::size_t y = 0; y < sizes[p].rows; ++y) {
      const u8* row = &memory[p][y * pitch];
      if (std::any_of(row + sizes[p].row_bytes, row + pitch, [](u8 byte) { return byte != kJunk; })) {
        return false;
      }
    }
  }
  return true;
}

Decoded decode(Decoder& decoder, Bytes file, const Selection& selection) {
  const Result<Image> image = Image::open(file);
  if (!image.ok()) return {image.status()};
  const Result<Extent> extent = image->extent(selection);
  if (!extent.ok()) return {extent.status()};
  const HostPlanes planes(*extent, ChannelLayout{});
  if (Status status = decoder.submit({*image, selection, planes.destination}); !status.ok()) {
    return {std::move(status)};
  }
  const Frame frame = decoder.receive().value();
  EXPECT_TRUE(planes.padding_untouched());
  return {frame.status, frame.damage, planes.channels()};
}

::testing::AssertionResult is_exactly(const Decoded& decoded, const Planes& expected, i64 tolerance) {
  if (!decoded.status.ok()) return ::testing::AssertionFailure() << "not decoded: " << decoded.status.message;
  if (!decoded.damage.empty()) return ::testing::AssertionFailure() << "damaged: " << decoded.damage;
  return matches(decoded.planes, expected, tolerance);
}

::testing::AssertionResult is_refused(const Status& status, Code code, const std::string& naming) {
  if (status.code == code && status.message.find(naming) != std::string::npos) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "code " << int(status.code) << ", '" << status.message << "'";
}

Decoder& BackendTest::decoder() {
  config.backend = GetParam();
  if (!decoder_) decoder_ = value_of(Decoder::create(config));
  return *decoder_;
}

}  // namespace jp2cuda::testing
