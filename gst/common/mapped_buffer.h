// A buffer that is mapped for as long as it is held.
#pragma once

#include <span>

#include "gst/common/handles.h"

namespace jp2cuda::gst {

class MappedBuffer {
 public:
  // It has no bytes if the buffer cannot be mapped.
  MappedBuffer(Owned<GstBuffer> buffer, GstMapFlags flags) : buffer_(std::move(buffer)) {
    if (buffer_ && !gst_buffer_map(buffer_.get(), &map_, flags)) buffer_.reset();
  }

  // A new one, to be filled. A null allocator is the default one.
  MappedBuffer(GstAllocator* allocator, std::size_t size)
      : MappedBuffer(Owned<GstBuffer>(gst_buffer_new_allocate(allocator, size, nullptr)), GST_MAP_WRITE) {
    if (!buffer_) throw std::bad_alloc();
  }

  ~MappedBuffer() { release(); }
  MappedBuffer(const MappedBuffer&) = delete;
  MappedBuffer& operator=(const MappedBuffer&) = delete;

  std::span<guint8> bytes() const { return {map_.data, buffer_ ? map_.size : 0}; }

  Owned<GstBuffer> release() {
    if (buffer_) gst_buffer_unmap(buffer_.get(), &map_);
    return std::move(buffer_);
  }

 private:
  Owned<GstBuffer> buffer_;
  GstMapInfo map_{};
};

}  // namespace jp2cuda::gst
