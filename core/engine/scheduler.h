// Decides when pictures start, and which travel together. They start in the order of their submission, and
// end in any.
#pragma once

#include "core/engine/engine.h"
#include "core/runtime/ledger.h"
#include "core/runtime/worker_pool.h"

namespace jp2cuda {

// A picture that is not small is a batch of its own. The small ones that are waiting when a worker comes free
// make one together. There is no timer: they wait for company only while two such batches keep the card busy,
// or while more small pictures than themselves have started and are not yet retired.
class Scheduler {
 public:
  // Called from any thread, when the scheduler has let go of the tasks.
  using Finished = std::function<void(std::span<Task* const>)>;

  // Without a device it decodes on the CPU.
  Scheduler(const Config& config, std::shared_ptr<Device> device, Finished finished);
  ~Scheduler();  // only once every task has finished

  // Checks a request, and fills in what the task needs beside it.
  void prepare(Task& task) const;
  Cost cost_of(const Task& task) const;

  // It never waits. The tasks must live until they have finished. If it throws, it has taken none.
  void submit(std::span<Task* const> tasks);

  // No more tasks will come for now, so those that wait for company should start without it.
  void hurry();

  // The caller has taken these finished tasks. Until then they count for Config::max_frames_in_flight.
  void retire(std::span<Task* const> tasks);

  // Finishes the waiting tasks that are marked as cancelled.
  void drop_cancelled();

  // It can be pinned only if there is a device.
  std::shared_ptr<u8> allocate_host(std::size_t bytes, bool pinned = true);

  Ledger& ledger() const { return *ledger_; }
  WorkerPool& workers() const { return *workers_; }

 private:
  // Sums over some tasks.
  struct Totals {
    u64 tasks = 0;
    u64 large_tasks = 0;
    u64 samples = 0;
    u64 shares = 0;

    void add(const Cost& cost, i64 sign = 1);
  };

  // With the mutex held.
  bool has_room_for(const Task& task) const;
  bool is_whole_batch(const Totals& totals) const;
  bool batch_is_due() const;
  void wake_worker();
  std::vector<Task*> take_batch();

  void start_batch();
  DetachedRoutine run_batch(std::vector<Task*> batch, u32 batches);
  void end_batch(std::span<Task* const> batch);

  const u32 max_frames_;
  const Finished finished_;
  const std::shared_ptr<Device> device_;
  const std::shared_ptr<Ledger> ledger_;

  std::mutex mutex_;
  std::deque<Task*> waiting_;
  Totals waiting_totals_;
  Totals running_totals_;
  u32 small_batches_ = 0;  // running
  u32 unretired_ = 0;
  u32 small_unretired_ = 0;
  bool hurried_ = false;
  bool worker_woken_ = false;

  std::unique_ptr<WorkerPool> workers_;
  std::unique_ptr<Engine> engine_;
};

// Adds a finished task to the counters.
void count_outcome(const Task& task, Stats& stats);

}  // namespace jp2cuda
