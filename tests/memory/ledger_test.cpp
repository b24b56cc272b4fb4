#include <future>

#include "core/base/error.h"
#include "core/base/routine.h"
#include "core/base/tuning.h"
#include "core/layout/table.h"
#include "core/memory/workspace.h"
#include "tests/support/backends.h"

namespace jp2cuda::testing {
namespace {

class Ledgers : public ::testing::Test {
 protected:
  static constexpr u64 kUnit = 64 << 10;

  std::unique_ptr<Ledger::Workspace> workspace_of(u64 device_units, u64 pinned_units,
                                                  u64 coefficient_units = 1) {
    return std::make_unique<Ledger::Workspace>(
        *ledger, workers_,
        Ledger::Workspace::Needs{device_units * kUnit, pinned_units * kUnit, coefficient_units * kUnit,
                                 max_device, max_coefficients});
  }

  static std::future<Status> ask(Ledger::Workspace::Grant grant) {
    std::promise<Status> promise;
    std::future<Status> answer = promise.get_future();
    [](Ledger::Workspace::Grant awaited, std::promise<Status> outcome) -> DetachedRoutine {
      Status status;
      try {
        co_await awaited;
      } catch (const std::exception&) {
        status = current_failure();
      }
      outcome.set_value(status);
    }(grant, std::move(promise));
    return answer;
  }

  static bool waits(const std::future<Status>& answer) {
    return answer.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout;
  }

  // Beside a unit of coefficients.
  bool has_room_for(u64 device_units, u64 pinned_units) {
    return ask(workspace_of(device_units, pinned_units)->open()).get().ok();
  }

  u64 cached_bytes() const {
    Stats stats;
    ledger->add_stats(stats);
    return stats.device.cached_bytes + stats.pinned.cached_bytes;
  }

  u64 max_device = ~u64(0);
  u64 max_coefficients = 3 * kUnit;
  std::shared_ptr<Ledger> ledger = std::make_shared<Ledger>(open_emulated_device(), 11 * kUnit, std::nullopt);

 private:
  WorkerPool workers_{1};
};

TEST_F(Ledgers, WorkspacesWaitInOrderForOneBudgetOfDeviceAndPinnedMemory) {
  auto first = workspace_of(4, 2);
  const auto second = workspace_of(4, 2);
  const auto third = workspace_of(1, 1);
  ASSERT_TRUE(ask(first->open()).get().ok());
  std::future<Status> large = ask(second->open());
  std::future<Status> small = ask(third->open());
  EXPECT_TRUE(waits(large) && waits(small));
  first.reset();
  EXPECT_TRUE(large.get().ok() && small.get().ok());
}

TEST_F(Ledgers, WhatCannotFitAloneIsRefused) {
  EXPECT_TRUE(is_refused(ask(workspace_of(4, 2, 6)->open()).get(), Code::out_of_memory,
                         "needs 786432 bytes at once, and max-memory is 720896"));
}

TEST_F(Ledgers, RoomIsKeptForOneWorkspacesCoefficientsAndTheyTakeTurns) {
  auto first = workspace_of(1, 1, 7);
  auto second = workspace_of(1, 1, 7);
  const auto third = workspace_of(1, 1);
  ASSERT_TRUE(ask(first->open()).get().ok() && ask(second->open()).get().ok());
  std::future<Status> opened = ask(third->open());
  ASSERT_TRUE(ask(second->add_coefficients()).get().ok());
  std::future<Status> turn = ask(first->add_coefficients());
  EXPECT_TRUE(waits(opened) && waits(turn));
  second.reset();
  EXPECT_TRUE(turn.get().ok() && opened.get().ok());
}

TEST_F(Ledgers, OnlyTwoHaveCoefficientsPastTheirOwnLimit) {
  std::array all{workspace_of(0, 0, 2), workspace_of(0, 0, 2), workspace_of(0, 0, 2)};
  for (const auto& workspace : all) ASSERT_TRUE(ask(workspace->open()).get().ok());
  ASSERT_TRUE(ask(all[0]->add_coefficients()).get().ok() && ask(all[1]->add_coefficients()).get().ok());
  std::future<Status> turn = ask(all[2]->add_coefficients());
  EXPECT_TRUE(waits(turn));
  all[0].reset();
  EXPECT_TRUE(turn.get().ok());
}

TEST_F(Ledgers, OnlyAFewOpenPastWhatTheCardCanUse) {
  ledger = std::make_shared<Ledger>(open_emulated_device(), 99 * kUnit, std::nullopt);
  for (const u32 units : {2U, 12U}) {
    max_device = units * kUnit;
    std::vector<std::unique_ptr<Ledger::Workspace>> open;
    while (open.size() < std::max(units, tuning::kMinUsefulClassicFrames)) {
      ASSERT_FALSE(waits(ask(open.emplace_back(workspace_of(1, 1))->open())));
    }
    const auto next = workspace_of(1, 1);
    std::future<Status> turn = ask(next->open());
    EXPECT_TRUE(waits(turn));
    open.pop_back();
    EXPECT_TRUE(turn.get().ok());
  }
}

TEST_F(Ledgers, BuffersThatLargerPicturesLeftDoNotCountAtTheirSize) {
  ledger = std::make_shared<Ledger>(open_emulated_device(), 999 * kUnit, std::nullopt);
  auto large = workspace_of(40, 0, 40);
  ASSERT_TRUE(ask(large->open()).get().ok() && ask(large->add_coefficients()).get().ok());
  large.reset();
  max_device = 13 * kUnit;
  max_coefficients = 13 * kUnit;
  std::vector<std::unique_ptr<Ledger::Workspace>> open;
  for (int i = 0; i < 12; ++i) {
    Ledger::Workspace& small = *open.emplace_back(workspace_of(1, 0));
    ASSERT_FALSE(waits(ask(small.open())) || waits(ask(small.add_coefficients()))) << i;
  }
}

TEST_F(Ledgers, MuchSmallerBuffersGoOnceThePoolHasWhatTheCardCanUse) {
  max_device = 5 * kUnit;
  ASSERT_TRUE(has_room_for(0, 0) && has_room_for(2, 0));
  const u64 with_leftover = cached_bytes();
  ASSERT_TRUE(has_room_for(3, 0));
  EXPECT_EQ(cached_bytes(), with_leftover + 3 * kUnit - BufferPool::size_class(0));
}

TEST_F(Ledgers, AWorkspaceWaitsForABufferRatherThanEvictOneThatWasJustUsed) {
  ASSERT_TRUE(has_room_for(0, 7));
  auto first = workspace_of(2, 0);
  const auto second = workspace_of(2, 0);
  ASSERT_TRUE(ask(first->open()).get().ok());
  std::future<Status> opened = ask(second->open());
  EXPECT_TRUE(waits(opened));
  const u8* const buffer = first->device();
  first.reset();
  ASSERT_TRUE(opened.get().ok());
  EXPECT_EQ(second->device(), buffer);
  EXPECT_GE(cached_bytes(), 7 * kUnit);
}

TEST_F(Ledgers, WithNoRoomForAnotherBufferALargerOneIsTaken) {
  ASSERT_TRUE(has_room_for(7, 0));
  const auto first = workspace_of(2, 0);
  ASSERT_TRUE(ask(first->open()).get().ok());
  EXPECT_GE(cached_bytes(), 7 * kUnit);
  const auto second = workspace_of(2, 0);
  ASSERT_TRUE(ask(second->open()).get().ok());
  EXPECT_LT(cached_bytes(), kUnit);
}

TEST_F(Ledgers, InputsAndDestinationsThatAreHeldCount) {
  ledger->set_held(5 * kUnit);
  EXPECT_FALSE(has_room_for(5, 1));
  ledger->set_held(4 * kUnit);
  EXPECT_TRUE(has_room_for(5, 1));
}

TEST_F(Ledgers, TablesCountPastTheirFreeShare) {
  {
    Table<u8> table(ledger.get());
    table.reserve(Ledger::kFreeTableBytes + 5 * kUnit);
    EXPECT_FALSE(has_room_for(5, 1));
    EXPECT_TRUE(has_room_for(4, 1));
    EXPECT_THROW(Table<u8>(7 * kUnit, ledger.get()), Error);
  }
  EXPECT_EQ(ledger->table_bytes(), 0U);
  EXPECT_TRUE(has_room_for(9, 1));
}

TEST_F(Ledgers, CachedBuffersMakeWay) {
  ASSERT_TRUE(has_room_for(1, 8));
  EXPECT_EQ(cached_bytes(), 9 * kUnit);
  const auto workspace = workspace_of(8, 1);
  ASSERT_TRUE(ask(workspace->open()).get().ok());
  EXPECT_LE(cached_bytes(), 2 * kUnit);
}

TEST_F(Ledgers, ALoanIsReusedAndMayOutliveTheDecoder) {
  const u8* const address = ledger->lend(MemoryKind::pinned, kUnit).get();
  const std::shared_ptr<u8> loan = ledger->lend(MemoryKind::pinned, kUnit);
  EXPECT_EQ(loan.get(), address);
  ledger->close();
  std::fill_n(loan.get(), kUnit, 1);
}

}  // namespace
}  // namespace jp2cuda::testing
