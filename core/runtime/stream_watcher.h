// Tells frames when their streams have gone idle.
//
// All of a process's streams share a few hardware queues, and anything queued behind a long kernel, even an
// event or a callback, holds up the other streams in its queue. So nothing is queued there: one thread asks
// each stream whether it is idle, and sleeps in between.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "core/runtime/device.h"

namespace jp2cuda {

class StreamWatcher {
 public:
  // Waits of one kind tend to last as long as the last one did, which saves asking too early.
  enum class Wait { upload, blocks, frame };

  // Told the failure if asking failed. It runs on the watcher's thread, and must be brief and not throw.
  using Callback = std::function<void(const Status&)>;

  StreamWatcher();
  ~StreamWatcher();

  void when_idle(Stream& stream, Wait kind, Callback callback);

 private:
  using Clock = std::chrono::steady_clock;

  struct Watch {
    Stream* stream;
    Wait kind;
    Callback callback;
    Clock::time_point start;
    Clock::time_point due;
  };

  void run();
  bool poll(Watch& watch);
  void enqueue(Watch watch);
  static bool due_later(const Watch& a, const Watch& b) { return a.due > b.due; }

  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<Watch> watches_;     // a heap, with the one due first on top
  Clock::duration usual_[3] = {};  // for each kind of wait
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace jp2cuda
