// Plans are reused for the sake of their buffers. A batch has one only until its tables are written.
#pragma once

#include "core/batch/batch_plan.h"
#include "core/memory/ledger.h"

namespace jp2cuda {

class PlanPool {
 public:
  struct GiveBack {
    PlanPool* pool;
    void operator()(BatchPlan* plan) const;
  };
  using Loan = std::unique_ptr<BatchPlan, GiveBack>;

  // A plan that comes back is kept only while all the ledger's tables take at most `max_table_bytes`.
  PlanPool(Ledger& ledger, u64 max_table_bytes) : ledger_(ledger), max_table_bytes_(max_table_bytes) {}

  Loan borrow();

 private:
  Ledger& ledger_;
  const u64 max_table_bytes_;
  std::mutex mutex_;
  std::vector<std::pair<std::thread::id, std::unique_ptr<BatchPlan>>> plans_;  // and who used each last
};

}  // namespace jp2cuda
