// Lays things out one after another in a buffer that may not exist yet.
#pragma once

#include <vector>

#include "jp2cuda/image.h"
#include "kernels/types.h"

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define JP2CUDA_RED_ZONES
#endif
#endif

namespace jp2cuda {

// AddressSanitizer knows only the bounds of the whole buffer. In its builds each part is therefore followed
// by a red zone, which the emulator poisons.
#if defined(__SANITIZE_ADDRESS__) || defined(JP2CUDA_RED_ZONES)
constexpr u64 kRedZoneBytes = 32;
#else
constexpr u64 kRedZoneBytes = 0;
#endif

class Arena {
 public:
  static constexpr u64 kAlignment = 256;

  explicit Arena(u64 alignment = kAlignment) : alignment_(alignment) {}

  // Returns the offset.
  u64 take(u64 bytes) {
    const u64 offset = size_;
    size_ += (bytes + kRedZoneBytes + alignment_ - 1) & -alignment_;
    if (kRedZoneBytes > 0) red_zones_.push_back({offset + bytes, size_ - offset - bytes});
    return offset;
  }

  u64 size() const { return size_; }

  // Appends the red zones, for an arena that starts at `base` in its buffer, and counts in units of so many
  // bytes.
  void list_red_zones(u64 base, std::vector<ByteRange>& zones, u64 unit = 1) const {
    for (const ByteRange& zone : red_zones_) zones.push_back({base + zone.offset * unit, zone.length * unit});
  }

 private:
  u64 alignment_;  // a power of two
  u64 size_ = 0;
  std::vector<ByteRange> red_zones_;
};

template <class T>
T* at_offset(u8* base, u64 offset) {
  return reinterpret_cast<T*>(base + offset);
}

}  // namespace jp2cuda
