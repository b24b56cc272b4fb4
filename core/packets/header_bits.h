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
  // What is needed only to refill. It must outlive the reader.
  struct Source {
    Bytes bytes;
    const u8* next = bytes.data();
    const u8* last_word = last_word_of(bytes);  // those before it can be taken whole; null after 0xFF
    u32 padding = 0;                            // how many of the last bits that were taken lie past the end
  };

  explicit HeaderBits(Source& source) : source_(&source) {}

  // Makes sure of 56 bits. Called before each code-block, it leaves the tests in peek() easy to predict.
  [[gnu::always_inline]] void refill() {
    if (std::less()(source_->next, source_->last_word)) [[likely]] {
      u64 word = 0;
      std::memcpy(&word, source_->next, sizeof(word));
      if (!has_ff_byte(word)) [[likely]] {
        bits_ |= __builtin_bswap64(word) >> count_;
        source_->next += (63 - count_) / 8;
        count_ |= 56;
        return;
      }
    }
    refill_by_bytes();
  }

  // The next `count` bits or more, at the top of the result. At most 56 can be asked for.
  [[gnu::always_inline]] u64 peek(u32 count) {
    if (count_ < count) [[unlikely]] {
      refill_by_bytes();
    }
    return bits_;
  }

  // Only bits that peek() has been asked for.
  void skip(u32 count) {
    bits_ <<= count;
    count_ -= count;
  }

  [[gnu::always_inline]] u32 bits(u32 count) {
    if (count > 32) reject("has a length of over 32 bits");
    const auto value = u32(peek(count) >> 1 >> (63 - count));
    skip(count);
    return value;
  }

  // Each zero raises the value, and a one says that it has been reached. So does reaching the limit.
  [[gnu::always_inline]] u32 count_zeros(u32 value, u32 limit) {
    constexpr u32 kMaxRun = 16;
    for (;; value += kMaxRun) {
      const u32 zeros = std::countl_zero(peek(kMaxRun) | u64(1) << (63 - kMaxRun));
      if (value + zeros >= limit) {
        skip(limit - value);
        return limit;
      }
      if (zeros < kMaxRun) [[likely]] {
        skip(zeros + 1);
        return value + zeros;
      }
      skip(kMaxRun);
    }
  }

  // The header makes no sense, unless that comes of its being cut short.
  [[noreturn, gnu::always_inline]] void reject(const char* problem) const {
    reject(*source_, count_, problem);
  }

  // Returns the bytes after the header. It cannot end in 0xFF, so one more belongs to it then.
  [[gnu::always_inline]] Bytes finish() const {
    check(*source_, count_);
    const Bytes bytes = source_->bytes;
    std::size_t end = source_->next - bytes.data();
    for (u32 unused = count_ - source_->padding; end > 0 && unused >= width_of(bytes, end - 1);) {
      unused -= width_of(bytes, --end);
    }
    return bytes.subspan(std::min(end + (width_of(bytes, end) == 7), bytes.size()));
  }

 private:
  static_assert(std::endian::native == std::endian::little);

  struct State {
    u64 bits;
    u32 count;
  };

  static bool has_ff_byte(u64 word) {
    constexpr u64 kEachByte = 0x0101010101010101;
    return ((word & 0x7F * kEachByte) + kEachByte) & word & 0x80 * kEachByte;
  }

  static const u8* last_word_of(Bytes bytes) {
    return bytes.size() < sizeof(u64) ? nullptr : bytes.last(sizeof(u64)).data();
  }

  static u32 width_of(Bytes bytes, std::size_t index) {
    return index > 0 && bytes[index - 1] == 0xFF ? 7 : 8;
  }

  static void check(const Source& source, u32 count) {
    if (count < source.padding) fail(Code::truncated, "a packet header runs past the end of its data");
  }

  [[noreturn, gnu::noinline]] static void reject(const Source& source, u32 count, const char* problem) {
    check(source, count);
    fail(Code::invalid, "a packet header ", problem);
  }

  [[gnu::always_inline]] void refill_by_bytes() {
    const State state = with_more_bytes(*source_, bits_, count_);
    bits_ = state.bits;
    count_ = state.count;
  }

  [[gnu::noinline]] static State with_more_bytes(Source& source, u64 bits, u32 count) {
    const Bytes bytes = source.bytes;
    std::size_t at = source.next - bytes.data();
    u32 width = width_of(bytes, at);
    for (; count < 56 && at < bytes.size(); width = bytes[at++] == 0xFF ? 7 : 8) {
      count += width;
      bits |= u64(bytes[at] & ((1U << width) - 1)) << (64 - count);
    }
    source.next = bytes.data() + at;
    source.last_word = width == 7 ? nullptr : last_word_of(bytes);
    if (count < 56) {
      check(source, count);
      source.padding += 56 - count;
      count = 56;
    }
    return {bits, count};
  }

  Source* source_;
  u64 bits_ = 0;
  u32 count_ = 0;
};

}  // namespace jp2cuda
