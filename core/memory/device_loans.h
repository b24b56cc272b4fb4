// Device memory that a caller keeps for as long as it likes, such as a tensor's.
//
// When a buffer comes back, the caller's kernels may still be queued on it, in streams that we do not know.
// So it is set aside until one of those that are set aside is freed, which waits for them all. That is slow,
// and is done only once enough buffers have gathered to share its cost.
#pragma once

#include <mutex>

#include "core/memory/buffer_pool.h"

namespace jp2cuda {

class DeviceLoans : public std::enable_shared_from_this<DeviceLoans> {
 public:
  // It keeps about twice `idle_bytes` at most, besides what is on loan.
  DeviceLoans(std::shared_ptr<Device> device, u64 idle_bytes);

  // The loan may outlive the decoder. A forked child must not let go of it.
  std::shared_ptr<u8> lend(u64 bytes);

  // Frees what has come back, and keeps nothing from here on.
  void close();

 private:
  Buffer reuse(u64 bytes);
  Buffer allocate(u64 bytes);
  void take_back(Buffer buffer);
  void reclaim();
  bool free_idle();  // false if there was nothing

  const std::shared_ptr<Device> device_;
  const u64 idle_bytes_;

  std::mutex mutex_;
  BufferPool pool_;
  std::vector<Buffer> set_aside_;
  u64 set_aside_bytes_ = 0;
  bool closed_ = false;
};

}  // namespace jp2cuda
