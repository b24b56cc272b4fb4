#include "core/device/exit_guard.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

namespace jp2cuda {
namespace {

constexpr int kTornDownCleanly = 42;
std::atomic<bool> call_is_running = false;

// It stands in for CUDA's own handler, and so is set before the guards are armed.
void tear_down() { _exit(!call_is_running && !ExitGuard().admitted() ? kTornDownCleanly : 1); }

void start_guarded_call(std::chrono::milliseconds length) {
  std::thread([length] {
    const ExitGuard guard;
    call_is_running = guard.admitted();
    std::this_thread::sleep_for(length);
    call_is_running = false;
  }).detach();
  while (!call_is_running) std::this_thread::yield();
}

TEST(ExitGuards, ExitWaitsForACallAndAdmitsNoMore) {
  const auto exit_during_a_call = [] {
    ASSERT_EQ(std::atexit(tear_down), 0);
    ExitGuard::arm();
    start_guarded_call(std::chrono::milliseconds(300));
    std::exit(0);
  };
  EXPECT_EXIT(exit_during_a_call(), ::testing::ExitedWithCode(kTornDownCleanly), "");
}

TEST(ExitGuards, AForkedChildDoesNotWaitForItsParentsCalls) {
  const auto fork_during_a_call = [] {
    ASSERT_EQ(std::atexit(tear_down), 0);
    ExitGuard::arm();
    start_guarded_call(std::chrono::hours(1));
    if (fork() == 0) {
      alarm(10);
      call_is_running = false;
      std::exit(0);
    }
    int status = 0;
    wait(&status);
    _exit(WEXITSTATUS(status));
  };
  EXPECT_EXIT(fork_during_a_call(), ::testing::ExitedWithCode(kTornDownCleanly), "");
}

}  // namespace
}  // namespace jp2cuda
