// Lays things out one after another in a buffer that may not exist yet.
#pragma once

#include "kernels/types.h"

namespace jp2cuda {

class Arena {
 public:
  static constexpr u64 kAlignment = 256;

  // Returns the offset.
  u64 take(u64 bytes) {
    const u64 offset = size_;
    size_ += round_up(bytes, kAlignment);
    return offset;
  }

  u64 size() const { return size_; }

 private:
  u64 size_ = 0;
};

template <class T>
T* at_offset(u8* base, u64 offset) {
  return reinterpret_cast<T*>(base + offset);
}

}  // namespace jp2cuda
