// The I/O threads as the library uses them.
#pragma once

#include <coroutine>
#include <exception>
#include <functional>

#include "core/base/worker_pool.h"
#include "jp2cuda/io_threads.h"

namespace jp2cuda {

// As run_on_io_thread, but it throws.
void start_io(std::function<void()> work);

// Runs body(0) to body(count - 1) on this thread and on I/O threads, up to `threads` in all. Rethrows the
// lowest index's failure.
void io_parallel_for(u32 count, u32 threads, const std::function<void(u32)>& body);

// `co_await OnIoThread(workers, work)` runs the work on an I/O thread, goes on on a worker, and rethrows a
// failure.
class OnIoThread : public std::suspend_always {
 public:
  OnIoThread(WorkerPool& workers, std::function<void()> work) : workers_(workers), work_(std::move(work)) {}

  void await_suspend(std::coroutine_handle<> routine);
  void await_resume() const;

 private:
  WorkerPool& workers_;
  std::function<void()> work_;
  std::exception_ptr failure_;
};

}  // namespace jp2cuda
