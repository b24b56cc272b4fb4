#include "gst/input/gathered.h"

#include <cstring>

namespace jp2cuda::gst {

Gathered::Gathered(GstAllocator* allocator, std::size_t expected) {
  if (!allocator || expected == 0) return;
  GstMemory* memory =
      gst_memory_make_mapped(gst_allocator_alloc(allocator, expected, nullptr), &map_, GST_MAP_WRITE);
  if (!memory) return;
  data_ = map_.data;
  capacity_ = map_.size;
}

Gathered::~Gathered() { map_.memory ? release_memory() : g_free(data_); }

void Gathered::append(Bytes bytes) {
  if (size_ + bytes.size() > capacity_) grow(2 * (size_ + bytes.size()));
  std::memcpy(data_ + size_, bytes.data(), bytes.size());
  size_ += bytes.size();
}

// Unlike a vector, realloc grows a large block by remapping its pages.
void Gathered::grow(std::size_t capacity) {
  data_ = static_cast<std::uint8_t*>(g_realloc(map_.memory ? nullptr : data_, capacity));
  capacity_ = capacity;
  if (!map_.memory) return;
  std::memcpy(data_, map_.data, size_);
  release_memory();
}

void Gathered::release_memory() {
  GstMemory* memory = map_.memory;
  gst_memory_unmap(memory, &map_);
  gst_memory_unref(memory);
  map_ = {};
}

}  // namespace jp2cuda::gst
