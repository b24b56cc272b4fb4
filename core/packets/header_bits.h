// The bits of a packet header (T.800 B.10.1).
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/base/error.h"
#include "jp2cuda/image.h"
#include "kernels/types.h"

namespace jp2cuda {

// High bits first; a byte after 0xFF has only seven. Past the end it gives zeros, and finish() fails if
// any of them was used. It is meant to be a local variable, so that its state stays in registers.
class HeaderBits {
 public:
  explicit HeaderBits(Bytes bytes) : bytes_(bytes) {}

  // Makes sure of 56 bits. Called before each code-block, it leaves the tests in peek() easy to predict.
  [[gnu::always_inline]] void refill() {
    if (next_ < stuffed_ && next_ + sizeof(u64) <= bytes_.size()) {
      u64 word = 0;
      std::memcpy(&word, bytes_.data() + next_, sizeof(word));
      if (!has_ff_byte(word)) {
        bits_ |= __builtin_bswap64(word) >> count_;
        next_ += (63 - count_) / 8;
        count_ |= 56;
        return;
      }
    }
    *this = refilled_by_bytes(*this);
  }

  // The next `count` bits or more, at the top of the result. At most 56 can be asked for.
  [[gnu::always_inline]] u64 peek(u32 count) {
    if (count_ < count) refill();
    return bits_;
  }

  // Only bits that peek() has been asked for.
  void skip(u32 count) {
    bits_ <<= count;
    count_ -= count;
  }

  [[gnu::always_inline]] u32 bits(u32 count) {
    if (count > 32) reject("has a length of over 32 bits");
    const auto value = u32(peek(count) >> 32 >> (32 - count));
    skip(count);
    return value;
  }

  // The header makes no sense, unless that comes of its being cut short.
  [[noreturn, gnu::always_inline]] void reject(const char* problem) const {
    check();
    fail(Code::invalid, "a packet header ", problem);
  }

  // Returns the bytes after the header. It cannot end in 0xFF, so one more belongs to it then.
  [[gnu::always_inline]] Bytes finish() const {
    check();
    std::size_t end = next_;
    for (u32 unused = count_ - padding_; end > 0 && unused >= width_of(end - 1);) unused -= width_of(--end);
    return bytes_.subspan(std::min(end + (width_of(end) == 7), bytes_.size()));
  }

 private:
  static constexpr std::size_t kNowhere = ~std::size_t(0);
  static_assert(std::endian::native == std::endian::little);

  static bool has_ff_byte(u64 word) {
    constexpr u64 kEachByte = 0x0101010101010101;
    return ((word & 0x7F * kEachByte) + kEachByte) & word & 0x80 * kEachByte;
  }

  [[gnu::always_inline]] void check() const {
    if (count_ < padding_) fail(Code::truncated, "a packet header runs past the end of its data");
  }

  u32 width_of(std::size_t index) const { return index > 0 && bytes_[index - 1] == 0xFF ? 7 : 8; }

  [[gnu::noinline]] static HeaderBits refilled_by_bytes(HeaderBits in) {
    for (; in.count_ < 56 && in.next_ < in.bytes_.size(); ++in.next_) {
      const u32 width = in.width_of(in.next_);
      in.count_ += width;
      in.bits_ |= u64(in.bytes_[in.next_] & ((1U << width) - 1)) << (64 - in.count_);
    }
    in.stuffed_ = in.width_of(in.next_) == 7 ? in.next_ : kNowhere;
    if (in.count_ < 56) {
      in.check();
      in.padding_ += 56 - in.count_;
      in.count_ = 56;
    }
    return in;
  }

  Bytes bytes_;
  std::size_t next_ = 0;
  std::size_t stuffed_ = kNowhere;  // next_, if that byte follows 0xFF
  u64 bits_ = 0;
  u32 count_ = 0;
  u32 padding_ = 0;  // how many of the last bits in count_ lie past the end
};

}  // namespace jp2cuda
