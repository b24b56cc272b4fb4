#include "core/runtime/stream_watcher.h"

#include <pthread.h>
#include <sys/prctl.h>

#include <algorithm>
#include <utility>

#include "core/codestream/error.h"
#include "kernels/tuning.h"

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

void StreamWatcher::when_idle(Stream& stream, Wait kind, Callback callback) {
  const auto now = Clock::now();
  const std::lock_guard lock(mutex_);
  enqueue({&stream, kind, std::move(callback), now, now + usual_[int(kind)] / 2});
  if (watches_.front().stream == &stream) wake_.notify_one();
}

void StreamWatcher::enqueue(Watch watch) {
  watches_.push_back(std::move(watch));
  std::push_heap(watches_.begin(), watches_.end(), due_later);
}

void StreamWatcher::run() {
  pthread_setname_np(pthread_self(), "jp2cuda-watcher");
  prctl(PR_SET_TIMERSLACK, 5000);  // nanoseconds; the default would double the shortest sleep
  std::unique_lock lock(mutex_);
  while (!stopping_ || !watches_.empty()) {
    if (watches_.empty()) {
      wake_.wait(lock);
    } else if (const auto due = watches_.front().due; due > Clock::now()) {
      wake_.wait_until(lock, due);
    } else {
      std::pop_heap(watches_.begin(), watches_.end(), due_later);
      Watch watch = std::move(watches_.back());
      watches_.pop_back();
      const auto waited = Clock::now() - watch.start;
      lock.unlock();
      const bool ended = poll(watch);
      lock.lock();
      if (ended) {
        usual_[int(watch.kind)] = std::min<Clock::duration>(
            waited, std::chrono::microseconds(tuning::kLongestExpectedWaitMicroseconds));
      } else {
        watch.due = Clock::now() +
                    std::max<Clock::duration>(waited / tuning::kPollsPerWait,
                                              std::chrono::microseconds(tuning::kShortestPollMicroseconds));
        enqueue(std::move(watch));
      }
    }
  }
}

bool StreamWatcher::poll(Watch& watch) {
  const Result<bool> idle = guarded([&] { return watch.stream->idle(); });
  if (idle.ok() && !*idle) return false;
  std::exchange(watch.callback, nullptr)(idle.status());
  return true;
}

}  // namespace jp2cuda
