#include "core/base/worker_pool.h"

#include <pthread.h>

#include <algorithm>
#include <memory>

#include "core/base/shared_loop.h"

namespace jp2cuda {

WorkerPool::~WorkerPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  for (Wakeup& wakeup : wakeups_) wakeup.notify_one();
  for (std::thread& thread : threads_) thread.join();
}

void WorkerPool::post(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  start_threads_for(1);
  tasks_.push_back(std::move(task));
  // Under the lock, since the pool may be destroyed as soon as the task has run.
  if (Wakeup* wakeup = take_sleeper()) wakeup->notify_one();
}

void WorkerPool::Turn::await_suspend(std::coroutine_handle<> routine) const { pool.post(routine); }

void WorkerPool::parallel_for(u32 count, u32 threads, const std::function<void(u32)>& body) {
  if (count <= 1) {
    if (count == 1) body(0);
    return;
  }
  const auto loop = std::make_shared<SharedLoop>(count, body);
  const u32 helpers = std::min({count, threads, max_threads_}) - 1;
  std::vector<Wakeup*> wakeups;
  wakeups.reserve(helpers);
  {
    const std::lock_guard lock(mutex_);
    start_threads_for(helpers);
    tasks_.insert(tasks_.end(), helpers, [loop] { loop->take_part(); });
    while (wakeups.size() < helpers && !sleepers_.empty()) wakeups.push_back(take_sleeper());
  }
  for (Wakeup* wakeup : wakeups) wakeup->notify_one();
  loop->take_part();
  loop->wait();
}

// Failing to start one more thread only makes the work slower.
void WorkerPool::start_threads_for(u32 new_tasks) {
  if (stopping_) return;
  const std::size_t wanted = std::min<std::size_t>(busy_ + tasks_.size() + new_tasks, max_threads_);
  try {
    while (threads_.size() < wanted) {
      threads_.emplace_back([this, &wakeup = wakeups_.emplace_back()] { work(wakeup); });
    }
  } catch (const std::system_error&) {
    if (threads_.empty()) throw;
  }
}

// The last to fall asleep. So no more threads take turns than the work needs, and their caches stay warm.
WorkerPool::Wakeup* WorkerPool::take_sleeper() {
  if (sleepers_.empty()) return nullptr;
  Wakeup* const wakeup = sleepers_.back();
  sleepers_.pop_back();
  return wakeup;
}

void WorkerPool::work(Wakeup& wakeup) {
  pthread_setname_np(pthread_self(), thread_name_);
  std::unique_lock lock(mutex_);
  for (;;) {
    while (!stopping_ && tasks_.empty()) {
      sleepers_.push_back(&wakeup);
      wakeup.wait(lock);
      std::erase(sleepers_, &wakeup);
    }
    if (tasks_.empty()) return;
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    ++busy_;
    lock.unlock();
    task();
    task = nullptr;
    lock.lock();
    --busy_;
  }
}

}  // namespace jp2cuda
