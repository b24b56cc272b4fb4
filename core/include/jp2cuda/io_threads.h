// The process's threads for work that waits: reading, opening, and calls that may be abandoned.
#pragma once

#include <functional>

#include "jp2cuda/status.h"

namespace jp2cuda {

// The work starts at once, on an idle thread or a new one, so callers bound how much of theirs is in flight.
// It may block, and must not throw. A thread ends after a second without work, and a forked child starts with
// none. Code::out_of_memory if no thread can be started; the work is then destroyed without being run.
JP2CUDA_API Status run_on_io_thread(std::function<void()> work) noexcept;

// The same, but if no thread can be started, the work runs on this one.
inline void run_on_io_thread_or_here(const std::function<void()>& work) {
  if (!run_on_io_thread(work).ok()) work();
}

}  // namespace jp2cuda
