#include "gst/memory/cuda_frame_cache.h"

#include <algorithm>

namespace jp2cuda::gst {

// Downstream may have resized the memory, or made it read-only.
bool CudaFrameCache::Frame::can_hold(const GstVideoInfo& info) const {
  return width == info.width && height == info.height && format == GST_VIDEO_INFO_FORMAT(&info) &&
         is_idle() && memory->size == bytes && !GST_MEMORY_IS_READONLY(memory.get());
}

Owned<GstBuffer> CudaFrameCache::acquire(const GstVideoInfo& info) {
  const auto found =
      std::find_if(frames_.begin(), frames_.end(), [&](const Frame& frame) { return frame.can_hold(info); });
  if (found != frames_.end()) {
    frames_.splice(frames_.begin(), frames_, found);
  } else {
    trim(max_idle_bytes_);
    Owned<GstMemory> memory = cuda_.new_memory(info);
    if (!memory) {
      trim(0);
      memory = cuda_.new_memory(info);
    }
    if (!memory) return nullptr;
    frames_.push_front({GST_VIDEO_INFO_FORMAT(&info), info.width, info.height, memory->size, nullptr});
    frames_.front().memory = std::move(memory);
  }
  return CudaMemory::buffer_of(frames_.front().memory.get());
}

// Tiny frames count as larger, which bounds the length of the list.
void CudaFrameCache::trim(std::uint64_t idle_bytes) {
  constexpr gsize kMinCountedBytes = 32 << 10;
  std::uint64_t seen = 0;
  for (auto frame = frames_.begin(); frame != frames_.end();) {
    const bool idle = frame->is_idle();
    if (idle) seen += std::max(frame->bytes, kMinCountedBytes);
    frame = idle && seen > idle_bytes ? frames_.erase(frame) : std::next(frame);
  }
}

}  // namespace jp2cuda::gst
