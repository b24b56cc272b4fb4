#include "core/device/exit_guard.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <new>
#include <thread>

namespace jp2cuda {
namespace {

std::atomic<int> exit_guards = 0;
std::atomic<bool> exiting = false;

void wait_for_exit_guards() {
  exiting = true;
  while (exit_guards > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace

// A forked child has none of the threads that held guards.
void ExitGuard::arm() {
  const auto forget_guards = [] { exit_guards = 0; };
  if (pthread_atfork(nullptr, nullptr, forget_guards) != 0 || std::atexit(wait_for_exit_guards) != 0) {
    throw std::bad_alloc();
  }
}

// The count comes first, so that either this sees the flag or exit() sees the count.
ExitGuard::ExitGuard() {
  ++exit_guards;
  admitted_ = !exiting;
  if (!admitted_) --exit_guards;
}

ExitGuard::~ExitGuard() {
  if (admitted_) --exit_guards;
}

}  // namespace jp2cuda
