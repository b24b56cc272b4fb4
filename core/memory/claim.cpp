#include "core/memory/claim.h"

namespace jp2cuda {

Ledger::Claim::Claim(Ledger& ledger, WorkerPool& workers) : ledger_(ledger), workers_(workers) {
  const std::lock_guard lock(ledger_.mutex_);
  ++ledger_.claims_under_way_;
  begin_attempt();
}

// What it gave back makes room for about one other, which takes its place.
Ledger::Claim::~Claim() {
  const std::lock_guard lock(ledger_.mutex_);
  if (ledger_.waiting_claims_.empty()) {
    --ledger_.claims_under_way_;
    return;
  }
  Claim& next = *ledger_.waiting_claims_.front();
  ledger_.waiting_claims_.pop_front();
  next.begin_attempt();
  workers_.post(next.waiting_);
}

void Ledger::Claim::begin_attempt() {
  ++ledger_.attempts_;
  alone_since_ = ledger_.claims_under_way_ == 1 ? std::optional(ledger_.attempts_) : std::nullopt;
}

bool Ledger::Claim::Retry::await_suspend(std::coroutine_handle<> routine) {
  Ledger& ledger = claim.ledger_;
  const std::lock_guard lock(ledger.mutex_);
  worth_it = claim.alone_since_ != ledger.attempts_;
  if (ledger.claims_under_way_ == 1) {
    claim.begin_attempt();
    return false;
  }
  claim.waiting_ = routine;
  ledger.waiting_claims_.push_back(&claim);
  --ledger.claims_under_way_;
  return true;
}

}  // namespace jp2cuda
