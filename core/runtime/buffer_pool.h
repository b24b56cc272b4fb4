// Keeps device or pinned buffers for reuse, within limits. The caller serialises access.
#pragma once

#include <deque>
#include <vector>

#include "core/runtime/device.h"

namespace jp2cuda {

// Frees its memory when destroyed, which may wait for the whole device: never do that under a lock.
class Buffer {
 public:
  Buffer() = default;
  Buffer(std::shared_ptr<Device> device, MemoryKind kind, u64 bytes);

  explicit operator bool() const { return memory_ != nullptr; }
  u8* data() const { return memory_.get(); }
  u64 size() const { return memory_ ? memory_.get_deleter().bytes : 0; }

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
  u32 size_classes = 16;
};

class BufferPool {
 public:
  enum class Fit { best, first };

  BufferPool(Fit fit, PoolLimits limits) : fit_(fit), limits_(limits) {}

  // What is really allocated for a request: one of up to eight sizes in each octave.
  static u64 size_class(u64 bytes);

  // A cached buffer of between `bytes` and `most` bytes, or an empty one.
  Buffer reuse(u64 bytes, u64 most);

  // Counts a buffer that the caller has just allocated.
  void adopt(const Buffer& buffer);

  // Stops counting a buffer that the caller will free.
  void discard(const Buffer& buffer) { stats_.used_bytes -= buffer.size(); }

  // These return the buffers that the pool does not keep.
  [[nodiscard]] std::vector<Buffer> give_back(Buffer buffer);
  [[nodiscard]] std::vector<Buffer> evict_all();

  // Moves a buffer's bytes from the used count to the deferred one, or back.
  void count_deferred(const Buffer& buffer, bool deferred);

  const PoolStats& stats() const { return stats_; }

 private:
  bool over_limits() const;
  Buffer evict_oldest();

  Fit fit_;
  PoolLimits limits_;
  std::deque<Buffer> cached_;  // the longest unused first
  PoolStats stats_;
};

}  // namespace jp2cuda
