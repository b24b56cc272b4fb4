// Frames of CUDA memory in many sizes, kept for reuse: freeing one waits for all the work on the GPU.
#pragma once

#include <list>

#include "gst/memory/cuda_memory.h"

namespace jp2cuda::gst {

// It keeps a reference to each frame's memory, which is idle when that is the only one. For one thread at a
// time; the buffers may go anywhere, and outlive it.
class CudaFrameCache {
 public:
  // Before it allocates, it frees the longest unused of the idle frames that are beyond `max_idle_bytes`.
  CudaFrameCache(const CudaMemory& cuda, std::uint64_t max_idle_bytes)
      : cuda_(cuda), max_idle_bytes_(max_idle_bytes) {}

  // Null if there is no memory.
  Owned<GstBuffer> acquire(const GstVideoInfo& info);

  void clear() { frames_.clear(); }

 private:
  struct Frame {
    GstVideoFormat format;
    int width;
    int height;
    gsize bytes;
    Owned<GstMemory> memory;

    bool is_idle() const { return GST_MINI_OBJECT_REFCOUNT_VALUE(memory.get()) == 1; }
    bool can_hold(const GstVideoInfo& info) const;
  };

  void trim(std::uint64_t idle_bytes);

  const CudaMemory& cuda_;
  std::uint64_t max_idle_bytes_;
  std::list<Frame> frames_;  // the last to be acquired is first
};

}  // namespace jp2cuda::gst
