// Keeps device or pinned buffers for reuse, within limits. The caller serialises access.
#pragma once

#include <deque>
#include <vector>

#include "core/device/device.h"

namespace jp2cuda {

// Frees its memory when destroyed, which may wait for the whole device: never do that under a lock.
class Buffer {
 public:
  Buffer() = default;
  Buffer(std::shared_ptr<Device> device, MemoryKind kind, u64 bytes);

  explicit operator bool() const { return memory_ != nullptr; }
  u8* data() const { return memory_.get(); }
  u64 size() const { return memory_ ? memory_.get_deleter().bytes : 0; }

  // A pool gives it only to those who ask for this use. So buffers for a small one do not all become large.
  u32 use = 0;

  // Lets go of the memory without freeing it, which a forked child must not do.
  void abandon() { static_cast<void>(memory_.release()); }

 private:
  struct Free {
    std::shared_ptr<Device> device;
    MemoryKind kind;
    u64 bytes;
    void operator()(u8* memory) const { device->free(kind, memory, bytes); }
  };

  std::unique_ptr<u8, Free> memory_;
};

struct PoolLimits {
  u64 bytes = 0;
  u32 buffers = 256;
};

class BufferPool {
 public:
  enum class Fit { best, first };

  BufferPool(Fit fit, PoolLimits limits) : fit_(fit), limits_(limits) {}

  // What is really allocated for a request: one of up to eight sizes in each octave.
  static u64 size_class(u64 bytes);

  // A cached buffer of between `bytes` and `max_bytes`, or an empty one.
  Buffer reuse(u64 bytes, u64 max_bytes, u32 use = 0);

  // The size of the smallest cached buffer that has these bytes, or else of the largest. 0 if there is none.
  u64 nearest_size(u64 bytes, u32 use) const;

  // Of the cached buffers that came back within the last second, and so are likely to be wanted again.
  u64 recent_bytes() const;

  // Counts a buffer that the caller has just allocated.
  void adopt(const Buffer& buffer);

  // Stops counting a buffer that the caller will free.
  void discard(const Buffer& buffer) { stats_.used_bytes -= buffer.size(); }

  // Returns the buffers that the pool does not keep.
  [[nodiscard]] std::vector<Buffer> give_back(Buffer buffer);

  // Only if some buffer is cached.
  [[nodiscard]] Buffer evict_oldest();

  // Only if one of exactly this size is.
  [[nodiscard]] Buffer evict(u64 bytes, u32 use);

  // All that have fewer bytes.
  [[nodiscard]] std::vector<Buffer> evict_smaller(u64 bytes);

  // Moves a buffer's bytes from the used count to the deferred one, or back.
  void count_deferred(const Buffer& buffer, bool deferred);

  const PoolStats& stats() const { return stats_; }

 private:
  using Clock = std::chrono::steady_clock;

  struct Cached {
    Buffer buffer;
    Clock::time_point since;

    bool suits(u64 bytes, u64 max_bytes, u32 use) const {
      return buffer.use == use && buffer.size() >= bytes && buffer.size() <= max_bytes;
    }
  };

  Fit fit_;
  PoolLimits limits_;
  std::deque<Cached> cached_;  // the longest unused first
  PoolStats stats_;
};

}  // namespace jp2cuda
