// A buffer that is being filled.
#pragma once

#include <new>
#include <span>

#include "gst/common/handles.h"

namespace jp2cuda::gst {

class NewBuffer {
 public:
  // A null allocator is the default one.
  NewBuffer(GstAllocator* allocator, std::size_t size)
      : buffer_(gst_buffer_new_allocate(allocator, size, nullptr)) {
    if (!buffer_ || !gst_buffer_map(buffer_.get(), &map_, GST_MAP_WRITE)) throw std::bad_alloc();
  }
  ~NewBuffer() { finish(); }
  NewBuffer(const NewBuffer&) = delete;
  NewBuffer& operator=(const NewBuffer&) = delete;

  std::span<guint8> bytes() const { return {map_.data, map_.size}; }

  Owned<GstBuffer> finish() {
    if (buffer_) gst_buffer_unmap(buffer_.get(), &map_);
    return std::move(buffer_);
  }

 private:
  Owned<GstBuffer> buffer_;
  GstMapInfo map_{};
};

}  // namespace jp2cuda::gst
