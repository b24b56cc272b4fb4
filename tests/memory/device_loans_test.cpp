// The device memory that a ledger lends.
#include "core/memory/workspace.h"
#include "tests/support/faulty_device.h"

namespace jp2cuda::testing {
namespace {

constexpr u64 kLoanBytes = 4096;

TEST(DeviceLoans, NoneIsLentAgainUnderWorkThatIsStillQueued) {
  constexpr u64 kLongCopy = 8 << 20;
  const std::shared_ptr<Device> device = open_emulated_device();
  const auto ledger = std::make_shared<Ledger>(device, u64(8) << 30, std::nullopt);
  const Buffer from(device, MemoryKind::pinned, kLongCopy);
  const Buffer to(device, MemoryKind::device, kLongCopy);
  const std::unique_ptr<Stream> stream = device->create_stream();

  std::set<const u8*> in_use;
  for (int i = 0; i < 100; ++i) stream->upload(to.data(), from.data(), kLongCopy);
  for (int i = 0; i < 1000; ++i) {
    const std::shared_ptr<u8> loan = ledger->lend(MemoryKind::device, kLoanBytes);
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
  const auto ledger = std::make_shared<Ledger>(device, 8 * kIdleLoans * kLoanBytes, std::nullopt);
  for (int burst = 1; burst < 50; ++burst) {
    std::vector<std::shared_ptr<u8>> held(burst);
    for (auto& loan : held) loan = ledger->lend(MemoryKind::device, kLoanBytes);
    held.clear();
    ASSERT_LE(device->live_buffers(), 2 * kIdleLoans);
  }
  ledger->close();
  EXPECT_EQ(device->live_buffers(), 0U);
}

// Each time, the whole card is waited for.
TEST(DeviceLoans, ALoopWithManyOnLoanFreesMemoryOnlyOnceInSeveralRounds) {
  constexpr u32 kInFlight = 100;
  constexpr u32 kRounds = 30;
  const auto device = std::make_shared<FaultyDevice>();
  const auto ledger = std::make_shared<Ledger>(device, u64(8) << 30, std::nullopt);
  std::vector<std::shared_ptr<u8>> loans(kInFlight);
  for (u32 i = 0; i < kRounds * kInFlight; ++i) {
    loans[i % kInFlight] = ledger->lend(MemoryKind::device, kLoanBytes);
  }
  EXPECT_LE(device->frees(), kRounds / 3);
  EXPECT_LE(device->live_buffers(), 5 * kInFlight);
}

// To free a large array and allocate it again takes milliseconds.
TEST(DeviceLoans, OneThatIsAsLargeAsTheLimitIsLentAgain) {
  const auto device = std::make_shared<FaultyDevice>();
  const auto ledger = std::make_shared<Ledger>(device, 8 * kLoanBytes, std::nullopt);
  ledger->lend(MemoryKind::device, kLoanBytes).get()[0] = 1;
  EXPECT_EQ(ledger->lend(MemoryKind::device, kLoanBytes).get()[0], 1) << "new memory holds junk";
}

TEST(DeviceLoans, ThoseThatAreIdleMakeRoomOnAFullCard) {
  const auto device = std::make_shared<FaultyDevice>();
  device->limit_device_memory(4 * kLoanBytes);
  const auto ledger = std::make_shared<Ledger>(device, 1 << 30, std::nullopt);
  for (int i = 0; i < 4; ++i) ledger->lend(MemoryKind::device, kLoanBytes);
  ASSERT_EQ(device->live_buffers(), 4U);
  WorkerPool workers(1);
  Ledger::Workspace workspace(*ledger, workers, {.device = 3 * kLoanBytes, .pinned = 1});
  const Ledger::Workspace::Grant grant = workspace.open();
  ASSERT_FALSE(grant.await_suspend({}));
  grant.await_resume();
  EXPECT_EQ(device->live_buffers(), 2U);
}

}  // namespace
}  // namespace jp2cuda::testing
