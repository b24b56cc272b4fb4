#include "core/engine/plan_pool.h"

namespace jp2cuda {

// The one that this thread used last is in its cache. Failing that, it takes the longest unused.
PlanPool::Loan PlanPool::borrow() {
  const std::lock_guard lock(mutex_);
  if (plans_.empty()) return {new BatchPlan(&ledger_), {this}};
  const auto is_mine = [](const auto& entry) { return entry.first == std::this_thread::get_id(); };
  const auto chosen = std::find_if(plans_.rbegin(), plans_.rend() - 1, is_mine);
  Loan plan(chosen->second.release(), {this});
  plans_.erase(std::next(chosen).base());
  return plan;
}

void PlanPool::GiveBack::operator()(BatchPlan* plan) const {
  std::unique_ptr<BatchPlan> owned(plan);
  if (pool->ledger_.table_bytes() > pool->max_table_bytes_) return;
  owned->clear();
  const std::lock_guard lock(pool->mutex_);
  pool->plans_.emplace_back(std::this_thread::get_id(), std::move(owned));
}

}  // namespace jp2cuda
