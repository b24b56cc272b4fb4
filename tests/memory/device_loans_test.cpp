#include "core/memory/device_loans.h"

#include "tests/support/faulty_device.h"

namespace jp2cuda::testing {
namespace {

constexpr u64 kLoanBytes = 4096;

TEST(DeviceLoans, NoneIsLentAgainUnderWorkThatIsStillQueued) {
  constexpr u64 kLongCopy = 8 << 20;
  const std::shared_ptr<Device> device = open_emulated_device();
  const auto loans = std::make_shared<DeviceLoans>(device, 1 << 30);
  const Buffer from(device, MemoryKind::pinned, kLongCopy);
  const Buffer to(device, MemoryKind::device, kLongCopy);
  const std::unique_ptr<Stream> stream = device->create_stream();

  std::set<const u8*> in_use;
  for (int i = 0; i < 100; ++i) stream->upload(to.data(), from.data(), kLongCopy);
  for (int i = 0; i < 1000; ++i) {
    const std::shared_ptr<u8> loan = loans->lend(kLoanBytes);
    if (!in_use.insert(loan.get()).second) {
      EXPECT_TRUE(stream->idle());
      return;
    }
    stream->upload(loan.get(), from.data(), kLoanBytes);
  }
  FAIL() << "none was lent again";
}

TEST(DeviceLoans, IdleMemoryStaysWithinTwiceItsLimit) {
  constexpr u64 kIdleLoans = 8;
  const auto device = std::make_shared<FaultyDevice>();
  const auto loans = std::make_shared<DeviceLoans>(device, kIdleLoans * kLoanBytes);
  for (int burst = 1; burst < 50; ++burst) {
    std::vector<std::shared_ptr<u8>> held(burst);
    for (auto& loan : held) loan = loans->lend(kLoanBytes);
    held.clear();
    ASSERT_LE(device->live_buffers(), 2 * kIdleLoans);
  }
  loans->close();
  EXPECT_EQ(device->live_buffers(), 0U);
}

}  // namespace
}  // namespace jp2cuda::testing
