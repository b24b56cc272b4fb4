#include "gst/input/gather_buffer.h"

#include <cstring>

namespace jp2cuda::gst {

GatherBuffer::GatherBuffer(GstAllocator* allocator, std::size_t expected) {
  if (!allocator || expected == 0) return;
  data_ = allocated_.emplace(allocator, expected).bytes().data();
  capacity_ = expected;
}

GatherBuffer::~GatherBuffer() {
  if (!allocated_) g_free(data_);
}

void GatherBuffer::append(Bytes bytes) {
  if (size_ + bytes.size() > capacity_) grow(2 * (size_ + bytes.size()));
  std::memcpy(data_ + size_, bytes.data(), bytes.size());
  size_ += bytes.size();
}

// Unlike a vector, realloc grows a large block by remapping its pages.
void GatherBuffer::grow(std::size_t capacity) {
  auto* grown = static_cast<std::uint8_t*>(g_realloc(allocated_ ? nullptr : data_, capacity));
  if (allocated_) std::memcpy(grown, data_, size_);
  allocated_.reset();
  data_ = grown;
  capacity_ = capacity;
}

}  // namespace jp2cuda::gst
