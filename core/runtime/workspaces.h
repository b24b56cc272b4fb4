// Hands each frame its stream and its memory, within the budget.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "core/runtime/buffer_pool.h"

namespace jp2cuda {

struct Workspace {
  std::unique_ptr<Stream> stream;
  Buffer device;
  Buffer pinned;
  u64 reserved = 0;  // of the budget
};

class Workspaces {
 public:
  // A cache limit is shared out: three quarters for device memory and one for pinned. Without one, each pool
  // may keep all that the budget lets frames use, so that a steady stream never allocates.
  Workspaces(std::shared_ptr<Device> device, u64 budget, std::optional<u64> cache_limit);

  // Waits while other frames hold the memory. A frame holds nothing while it waits, so some frame can always
  // go on. Throws Code::out_of_memory if it would not fit even alone.
  Workspace acquire(u64 device_bytes, u64 pinned_bytes);

  // Only once its stream is idle.
  void release(Workspace workspace);

  // For a workspace whose stream could not be waited for: it is held until the stream says that it is idle.
  void release_when_idle(Workspace workspace);

  void add_stats(Stats& stats) const;

 private:
  Workspace reserve(u64 device_bytes, u64 pinned_bytes);
  void complete(Workspace& workspace, u64 device_bytes, u64 pinned_bytes);
  bool make_room(Workspace failed, u64 releases_seen);
  void end_reservation(u64 share, bool memory_came_back);
  void reap_deferred();

  std::shared_ptr<Device> device_;
  const u64 budget_;
  mutable std::mutex mutex_;
  std::condition_variable released_;
  BufferPool device_pool_;
  BufferPool pinned_pool_;
  std::vector<std::unique_ptr<Stream>> streams_;
  std::vector<Workspace> deferred_;
  u64 reserved_ = 0;
  std::atomic<u64> releases_ = 0;
};

}  // namespace jp2cuda
