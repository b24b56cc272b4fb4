#include "core/memory/retry_scope.h"

namespace jp2cuda {

Ledger::RetryScope::RetryScope(Ledger& ledger, WorkerPool& workers) : ledger_(ledger), workers_(workers) {
  const std::lock_guard lock(ledger_.mutex_);
  ++ledger_.attempts_under_way_;
  begin_attempt();
}

// What it gave back makes room for about one other, which takes its place.
Ledger::RetryScope::~RetryScope() {
  const std::lock_guard lock(ledger_.mutex_);
  if (ledger_.waiting_to_retry_.empty()) {
    --ledger_.attempts_under_way_;
    return;
  }
  RetryScope& next = *ledger_.waiting_to_retry_.front();
  ledger_.waiting_to_retry_.pop_front();
  next.begin_attempt();
  workers_.post(next.waiting_);
}

void Ledger::RetryScope::begin_attempt() {
  ++ledger_.attempts_;
  alone_since_ = ledger_.attempts_under_way_ == 1 ? std::optional(ledger_.attempts_) : std::nullopt;
}

bool Ledger::RetryScope::Retry::await_suspend(std::coroutine_handle<> routine) {
  Ledger& ledger = scope.ledger_;
  const std::lock_guard lock(ledger.mutex_);
  worth_it = scope.alone_since_ != ledger.attempts_;
  if (ledger.attempts_under_way_ == 1) {
    scope.begin_attempt();
    return false;
  }
  scope.waiting_ = routine;
  ledger.waiting_to_retry_.push_back(&scope);
  --ledger.attempts_under_way_;
  return true;
}

}  // namespace jp2cuda
