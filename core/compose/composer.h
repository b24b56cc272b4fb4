// Makes a job's composed items, a wave at a time, on an I/O thread: it may have to wait for readers and for
// room. Only a few waves are under way at once, so memory does not grow with the job.
#pragma once

#include <list>

#include "core/compose/tile_tasks.h"

namespace jp2cuda {

class Composer {
 public:
  // The first three must outlive it.
  Composer(JobQueue& queue, Account& account, const ColorManager& colors,
           std::vector<std::unique_ptr<ComposedItem>> items)
      : queue_(queue), account_(account), colors_(colors), items_(std::move(items)) {}

  // It must then live until wait() has returned true. If no thread can start, the work runs on this one.
  void start(std::shared_ptr<const Event> destinations_free);

  bool wait(JobQueue::Timeout timeout);
  void cancel();

  std::size_t finished() const { return finished_; }

  // Of all that may be in flight, as Cost::share, what each item takes. 0 until some have been opened.
  u64 share_of_item() const { return share_of_item_; }

 private:
  struct Flight {
    Wave wave;
    std::shared_ptr<u8> store;
    std::list<TileTasks> tasks;
    Status failure;
    Resampling step;
    std::future<Status> resampled;  // once that has started
  };

  void run();
  void fly_all();
  void launch(Flight& flight);
  void resample(Flight& flight);
  void land(Flight& flight);
  void finish(ComposedItem& item);

  JobQueue& queue_;
  Account& account_;
  const ColorManager& colors_;
  const std::vector<std::unique_ptr<ComposedItem>> items_;
  std::shared_ptr<const Event> destinations_free_;
  std::deque<Flight> flights_;
  std::atomic<std::size_t> finished_ = 0;
  std::atomic<u64> share_of_item_ = 0;
  std::atomic<bool> cancelled_ = false;

  std::mutex mutex_;
  std::condition_variable ended_;
  std::deque<Job*> running_;
  bool has_ended_ = false;
};

}  // namespace jp2cuda
