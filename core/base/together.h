// Runs several routines at once.
#pragma once

#include <atomic>
#include <span>

#include "core/base/routine.h"
#include "core/base/worker_pool.h"

namespace jp2cuda {

// `co_await Together(...)` starts each on a worker, and goes on on the thread that ends the last. Only then
// does it throw one of their failures.
class Together : public std::suspend_always {
 public:
  Together(WorkerPool& workers, std::span<Routine> routines) : workers_(workers), routines_(routines) {}

  bool await_suspend(std::coroutine_handle<> caller) {
    caller_ = caller;
    try {
      for (Routine& routine : routines_) run(routine);
    } catch (const std::bad_alloc&) {
      note_failure();
    }
    return --running_ > 0;
  }

  void await_resume() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  DetachedRoutine run(Routine& routine) {
    ++running_;
    try {
      co_await workers_.turn();
      co_await routine;
    } catch (const std::exception&) {
      note_failure();
    }
    if (--running_ == 0) caller_.resume();
  }

  void note_failure() {
    if (!has_failed_.exchange(true)) failure_ = std::current_exception();
  }

  WorkerPool& workers_;
  std::span<Routine> routines_;
  std::coroutine_handle<> caller_;
  std::atomic<u32> running_ = 1;  // with await_suspend itself
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;
};

}  // namespace jp2cuda
