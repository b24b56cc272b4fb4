#include "core/device/stream_watcher.h"

#include <pthread.h>
#include <sys/prctl.h>

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "core/base/tuning.h"

namespace jp2cuda {

StreamWatcher::StreamWatcher() : thread_([this] { run(); }) {}

StreamWatcher::~StreamWatcher() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void StreamWatcher::Idle::await_suspend(std::coroutine_handle<> routine) { watcher.add(*this, routine); }

void StreamWatcher::Idle::await_resume() const { check(status); }

void StreamWatcher::add(Idle& idle, std::coroutine_handle<> routine) {
  const auto now = Clock::now();
  const std::lock_guard lock(mutex_);
  const LastWait& last = last_[int(idle.kind)];
  const double scale = std::min(double(idle.samples) / double(last.samples), 1.0);
  const PollTimes times{std::chrono::duration_cast<Clock::duration>(last.time * scale), idle.alone};
  enqueue({&idle, routine, times, now, now + times.first()});
  if (watches_.front().idle == &idle) wake_.notify_one();
}

void StreamWatcher::enqueue(const Watch& watch) {
  watches_.push_back(watch);
  std::push_heap(watches_.begin(), watches_.end(), due_later);
}

void StreamWatcher::run() {
  using std::chrono::microseconds;
  pthread_setname_np(pthread_self(), "jp2cuda-watcher");
  prctl(PR_SET_TIMERSLACK, 5000);  // nanoseconds; the default would double the shortest sleep
  std::unique_lock lock(mutex_);
  while (!stopping_ || !watches_.empty()) {
    if (watches_.empty()) {
      wake_.wait(lock);
      continue;
    }
    const auto now = Clock::now();
    if (const auto due = watches_.front().due; due > now) {
      wake_.wait_until(lock, due);
      continue;
    }
    std::pop_heap(watches_.begin(), watches_.end(), due_later);
    Watch watch = watches_.back();
    watches_.pop_back();
    lock.unlock();
    const Result<bool> idle = guarded([&] { return watch.idle->stream.idle(); });
    const auto waited = now - watch.start;
    lock.lock();
    if (idle.ok() && !*idle) {
      watch.due = watch.start + watch.times.after(waited, watches_.size());
      enqueue(watch);
      continue;
    }
    last_[int(watch.idle->kind)] = {
        std::min<Clock::duration>(waited, microseconds(tuning::kMaxExpectedWaitMicroseconds)),
        std::max<u64>(watch.idle->samples, 1)};
    lock.unlock();
    watch.idle->status = idle.status();
    watch.routine.resume();
    lock.lock();
  }
}

}  // namespace jp2cuda
