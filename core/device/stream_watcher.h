// Resumes batches when their streams have gone idle.
//
// All of a process's streams share a few hardware queues, and anything queued behind a long kernel, even an
// event or a callback, holds up the other streams in its queue. So nothing is queued there: one thread asks
// each stream whether it is idle, and sleeps in between.
#pragma once

#include <condition_variable>
#include <coroutine>
#include <mutex>
#include <thread>
#include <vector>

#include "core/device/device.h"
#include "core/device/poll_times.h"

namespace jp2cuda {

class StreamWatcher {
 public:
  // Waits of one kind tend to last as long as the last one did, which saves asking too early.
  enum class Wait {
    upload,
    blocks,   // the classic passes
    tail,     // what follows them, if they were waited for
    picture,  // all of a batch's kernels
    resampling,
  };

  struct Idle : std::suspend_always {
    StreamWatcher& watcher;
    Stream& stream;
    Wait kind;
    u64 samples;  // of the batch
    bool alone;
    Status status{};

    void await_suspend(std::coroutine_handle<> routine);
    void await_resume() const;
  };

  StreamWatcher();
  ~StreamWatcher();

  // `co_await watcher.idle(...)` goes on on the watcher's thread, where it must be brief. It throws if asking
  // fails.
  Idle idle(Stream& stream, Wait kind, u64 samples, bool alone) {
    return {{}, *this, stream, kind, samples, alone};
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Watch {
    Idle* idle;
    std::coroutine_handle<> routine;
    PollTimes times;
    Clock::time_point start;
    Clock::time_point due;
  };

  struct LastWait {
    Clock::duration time{};
    u64 samples = 1;
  };

  void add(Idle& idle, std::coroutine_handle<> routine);
  void run();
  void enqueue(const Watch& watch);
  static bool due_later(const Watch& a, const Watch& b) { return a.due > b.due; }

  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<Watch> watches_;  // a heap, with the one due first on top
  LastWait last_[5];            // of each kind
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace jp2cuda
