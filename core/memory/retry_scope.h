// What lets a batch that has run out of memory learn whether others were the cause.
#pragma once

#include "core/base/worker_pool.h"
#include "core/memory/ledger.h"

namespace jp2cuda {

// Held by whoever may be using memory. A holder that finds too little gives back all that it has, and then
// awaits retry(). So some holder can always go on.
class Ledger::RetryScope {
 public:
  struct Retry {
    RetryScope& scope;
    bool worth_it = false;

    bool await_ready() const { return false; }
    bool await_suspend(std::coroutine_handle<> routine);
    bool await_resume() const { return worth_it; }
  };

  RetryScope(Ledger& ledger, WorkerPool& workers);
  ~RetryScope();
  RetryScope(const RetryScope&) = delete;
  RetryScope& operator=(const RetryScope&) = delete;

  // Gives false if it had the memory to itself, and so must make do with less. Otherwise it gives true, on a
  // worker once another holder has ended.
  Retry retry() { return {*this}; }

 private:
  void begin_attempt();

  Ledger& ledger_;
  WorkerPool& workers_;
  std::optional<u64> alone_since_;  // the ledger's count of attempts, if no other was under way
  std::coroutine_handle<> waiting_;
};

}  // namespace jp2cuda
