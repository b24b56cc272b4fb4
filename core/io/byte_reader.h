// Big-endian fields, with every read checked.
#pragma once

#include "core/base/error.h"
#include "jp2cuda/image.h"
#include "kernels/types.h"

namespace jp2cuda {

// The caller has checked that the bytes are there.
inline u64 big_endian(Bytes bytes, std::size_t at, std::size_t count) {
  u64 value = 0;
  for (std::size_t i = 0; i < count; ++i) value = (value << 8) | bytes[at + i];
  return value;
}

class ByteReader {
 public:
  // `what` names the segment or box in errors.
  ByteReader(Bytes bytes, const char* what) : rest_(bytes), what_(what) {}

  std::size_t left() const { return rest_.size(); }
  Bytes rest() const { return rest_; }

  Bytes take(std::size_t count) {
    if (count > left()) fail(Code::invalid, what_, " is too short");
    const Bytes taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }

  u64 number(std::size_t count) { return big_endian(take(count), 0, count); }
  u8 byte() { return u8(number(1)); }
  u16 word16() { return u16(number(2)); }
  u32 word32() { return u32(number(4)); }

  template <class... Parts>
  void require(bool condition, const Parts&... problem) const {
    if (!condition) fail(Code::invalid, what_, ": ", problem...);
  }

 private:
  Bytes rest_;
  const char* what_;
};

}  // namespace jp2cuda
