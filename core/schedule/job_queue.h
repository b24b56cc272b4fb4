// The queue in front of an engine, with its workers and its memory. It takes jobs from any threads and any
// decoders, and does what the admission policy says.
//
// A picture whose reader may hang is fetched on an I/O thread before the policy may start it, so it holds no
// worker and no share meanwhile.
#pragma once

#include <chrono>
#include <future>

#include "core/base/worker_pool.h"
#include "core/engine/engine.h"
#include "core/memory/ledger.h"
#include "core/schedule/job.h"

namespace jp2cuda {

class JobQueue {
 public:
  using Timeout = std::optional<std::chrono::milliseconds>;

  // Without a device it decodes on the CPU. It may be destroyed once every job has been waited for.
  JobQueue(const Config& config, std::shared_ptr<Device> device);
  ~JobQueue();

  // Checks a request, and fills in what the task needs beside it.
  void prepare(Task& task) const;
  void check_memory(Memory memory) const;
  Cost cost_of(const Task& task) const;

  // ---- A job whose prepared items are all there. It must live until wait() has returned true.

  // Until the decoder's unfinished items are within Config's limits. False if the timeout comes first.
  bool wait_for_room(Account& account, Timeout timeout);
  void submit(Job& job);
  bool wait(Job& job, Timeout timeout);

  // Once the tiles that it reads are decoded. The step must live until it has ended. It is not for a worker.
  std::future<Status> start_resampling(Resampling& step);

  // ---- A video. It must live until its items have been received.

  void append(Job& video, std::unique_ptr<Item> item);

  // Waits for the oldest, and moves it and the finished ones behind it to the end of `items`. Returns how
  // many are left.
  std::size_t receive(Job& video, std::size_t max_items, std::vector<std::unique_ptr<Item>>& items);
  bool is_full(const Job& video) const;

  // ---- Either.

  void cancel(Job& job);
  Stats stats(const Account& account) const;

  // It can be pinned only if there is a device.
  std::shared_ptr<u8> allocate_host(std::size_t bytes, bool pinned = true);

  const std::shared_ptr<Device>& device() const { return device_; }
  Ledger& ledger() const { return *ledger_; }
  WorkerPool& workers() const { return *workers_; }

 private:
  void share_tiles(Job& job) const;
  void fetch(Item& item);
  void start_batch();
  DetachedRoutine run_batch(Admission::Batch batch);
  DetachedRoutine run_resampling(Resampling& step, std::promise<Status> ended);

  // With the mutex held.
  bool has_room(const Account& account) const;
  void admit(Job& job, Item& item);
  void start_fetches(Job& job);
  void end_fetch(Item& item, Status status);
  void hand_over(Item& item);
  void fetch_again(Item& item);
  void wake_worker();
  void settle(Item& item);

  // Of the budget, for pictures that are fetched ahead; and as much again for what open images keep.
  u64 input_share() const { return ledger_->budget() / 4; }

  const u32 max_frames_;
  const std::shared_ptr<Device> device_;
  const std::shared_ptr<Ledger> ledger_;
  std::unique_ptr<WorkerPool> workers_;
  std::unique_ptr<Engine> engine_;

  mutable std::mutex mutex_;
  Admission admission_;
  FetchQueue::Allowance fetched_;
  bool worker_woken_ = false;
};

// False if the timeout comes first.
template <class Condition>
bool wait_until_true(std::condition_variable& change, std::unique_lock<std::mutex>& lock,
                     JobQueue::Timeout timeout, Condition condition) {
  if (timeout) return change.wait_for(lock, *timeout, condition);
  change.wait(lock, condition);
  return true;
}

}  // namespace jp2cuda
