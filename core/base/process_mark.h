// Living through fork().
#pragma once

#include <atomic>
#include <memory>

#include "kernels/types.h"

namespace jp2cuda {

// Tells a forked child from the process that made this. The child has its memory, but none of its threads,
// and CUDA does not work there.
class ProcessMark {
 public:
  ProcessMark();
  bool is_inherited() const;

 private:
  u32 forks_;
};

// State behind a lock. In a forked child, the lock may be held by a thread that does not exist there. So the
// child starts afresh, and leaves the parent's state alone.
template <class State>
class PerProcess {
 public:
  PerProcess() = default;
  PerProcess(const PerProcess&) = delete;
  PerProcess& operator=(const PerProcess&) = delete;

  ~PerProcess() {
    if (const Marked* marked = marked_; marked && !marked->process.is_inherited()) delete marked;
  }

  State& get() const {
    Marked* marked = marked_;
    if (marked && !marked->process.is_inherited()) return marked->state;
    auto fresh = std::make_unique<Marked>();
    return marked_.compare_exchange_strong(marked, fresh.get()) ? fresh.release()->state : marked->state;
  }

 private:
  struct Marked {
    ProcessMark process;
    State state;
  };

  mutable std::atomic<Marked*> marked_ = nullptr;
};

}  // namespace jp2cuda
