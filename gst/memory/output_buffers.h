// Where the buffers that frames are decoded into come from.
#pragma once

#include <mutex>

#include "gst/memory/cuda_frame_cache.h"
#include "gst/negotiation/negotiator.h"

namespace jp2cuda::gst {

// Video has a GstBufferPool. Pictures of mixed sizes have none, since a pool holds two file descriptors,
// frees its memory when the size changes, and cannot be downstream's before that has been told the caps.
// Their system memory comes from the decoder's cache, and their CUDA memory from a CudaFrameCache.
class OutputBuffers {
 public:
  OutputBuffers(Decoder& decoder, const CudaMemory& cuda, const Config& config);
  ~OutputBuffers();
  OutputBuffers(const OutputBuffers&) = delete;
  OutputBuffers& operator=(const OutputBuffers&) = delete;

  // For the streaming thread. An output that has been announced gets its pool at once, and any other when it
  // has lasted long enough to be video.
  void begin_run(std::shared_ptr<Output> output);
  const std::shared_ptr<Output>& output() const { return output_; }
  GstFlowReturn acquire(Owned<GstBuffer>& buffer);

  // For any thread. Wakes an acquire() that waits on a bounded pool.
  void set_flushing(bool flushing);

 private:
  Owned<GstBufferPool> make_pool() const;
  void set_pool(Owned<GstBufferPool> pool);

  Decoder& decoder_;
  const CudaMemory& cuda_;
  CudaFrameCache cuda_frames_;
  std::shared_ptr<Output> output_;
  std::uint32_t frames_until_pool_ = 0;
  std::mutex pool_mutex_;  // held to change the pool, and to read it from another thread
  Owned<GstBufferPool> pool_;
};

}  // namespace jp2cuda::gst
