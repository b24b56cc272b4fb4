// The bytes of a picture that arrives in several buffers.
#pragma once

#include "gst/common/mapped_buffer.h"
#include "jp2cuda/image.h"

namespace jp2cuda::gst {

class GatherBuffer {
 public:
  // It starts in `expected` bytes from `allocator`, if there is one, and moves to the heap if it outgrows
  // them.
  GatherBuffer(GstAllocator* allocator, std::size_t expected);
  ~GatherBuffer();
  GatherBuffer(const GatherBuffer&) = delete;
  GatherBuffer& operator=(const GatherBuffer&) = delete;

  Bytes bytes() const { return {data_, size_}; }
  void append(Bytes bytes);

 private:
  void grow(std::size_t capacity);

  std::optional<MappedBuffer> allocated_;  // while that holds the bytes
  std::uint8_t* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace jp2cuda::gst
