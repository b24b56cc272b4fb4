// The HT bit-streams that one thread reads by itself. None reads outside its segment.
#pragma once

#include "kernels/device_helpers.cuh"

namespace jp2cuda::kernels {

// VLC and MagRef: bytes [begin, end) from the last down, low bits first, and then zeros. A byte whose low
// seven bits are ones loses its top bit if the byte read before it is above 0x8F.
//
// Sixteen bytes at a time are unstuffed into this thread's column of a ring in shared memory. Reading from
// there takes no branch, and never waits for global memory.
class BackwardReader {
 public:
  static constexpr u32 kRingWords = 16;
  static constexpr u32 kRingPitch = tuning::kHtQuadThreads;
  using Ring = u32[kRingWords * kRingPitch];

  // The first byte is ORed with `first_byte_ones`.
  JP2_DEVICE BackwardReader(u32* column, const u8* bytes, i32 begin, i32 end, u32 first_byte_ones)
      : ring_(column) {
    const auto lead = i32(reinterpret_cast<std::uintptr_t>(bytes) % sizeof(uint4));
    bytes_ = bytes - lead;
    begin_ = begin + lead;
    next_ = end + lead - 1;
    append(bytes_[next_] | first_byte_ones, 1);
    while (next_ % i32(sizeof(uint4)) != 0) append(--next_ >= begin_ ? bytes_[next_] : 0, 1);
    fetch();
  }

  // Makes sure of so many bits, up to 128.
  JP2_DEVICE void fill(u32 count) {
    while (end_ - position_ < count) {
      const u32 words[] = {ahead_.w, ahead_.z, ahead_.y, ahead_.x};
      JP2_UNROLL
      for (u32 i = 0; i < 4; ++i) append(swap_bytes(words[i]) & mask_of_word(3 - i), 4);
      fetch();
    }
  }

  // The bits past those that fill() has made sure of are junk.
  JP2_DEVICE u32 peek(u32 ahead = 0) const {
    return __funnelshift_r(word_at(position_ + ahead), word_at(position_ + ahead + 32), position_ + ahead);
  }
  JP2_DEVICE void skip(u32 count) { position_ += count; }

 private:
  JP2_DEVICE u32& word_at(u32 position) const { return ring_[position / 32 % kRingWords * kRingPitch]; }

  // Of the fetched bytes, once they are swapped: those that lie in the stream.
  JP2_DEVICE u32 mask_of_word(u32 index) const {
    return __funnelshift_rc(~0U, 0, u32(greater(8 * (begin_ - next_) - 32 * i32(index), 0)));
  }

  JP2_DEVICE void append(u32 word, u32 bytes) {
    const u32 stuffed = bytes_ending_7f(word) & bytes_above_8f((word << 8) | previous_);
    previous_ = word >> (8 * bytes - 8);
    const u32 bits = without_bits(word, stuffed);
    const u32 low = unfinished_ | (bits << (end_ % 32));
    const u32 high = __funnelshift_l(bits, 0, end_);
    word_at(end_) = low;
    word_at(end_ + 32) = high;
    const u32 before = end_;
    end_ += 8 * bytes - count_ones(stuffed);
    unfinished_ = (before ^ end_) & 32 ? high : low;
  }

  JP2_DEVICE void fetch() {
    next_ = greater(next_ - i32(sizeof(uint4)), -i32(sizeof(uint4)));
    ahead_ = *reinterpret_cast<const uint4*>(bytes_ + greater(next_, 0));
  }

  u32* ring_;
  const u8* bytes_;  // aligned to 16
  i32 begin_;
  i32 next_;  // of the bytes in `ahead_`
  uint4 ahead_;
  u32 previous_ = 0xFF;
  u32 unfinished_ = 0;  // the word that the next bits go into
  u32 position_ = 0;
  u32 end_ = 0;
};

// SigProp: bytes in order, low bits first, and then zeros. A byte after 0xFF loses its top bit.
class ForwardReader {
 public:
  JP2_DEVICE ForwardReader(const u8* begin, const u8* end) : next_(begin), end_(end) {}

  JP2_DEVICE u32 bit() {
    if (count_ == 0) {
      count_ = byte_ == 0xFF ? 7 : 8;
      byte_ = next_ < end_ ? *next_++ : 0;
      bits_ = byte_;
    }
    const u32 bit = bits_ & 1;
    bits_ >>= 1;
    --count_;
    return bit;
  }

 private:
  const u8* next_;
  const u8* end_;
  u32 byte_ = 0;
  u32 bits_ = 0;
  u32 count_ = 0;
};

// MEL: an adaptive run-length code, read high bits first from the start of the cleanup segment's suffix.
class MelDecoder {
 public:
  JP2_DEVICE MelDecoder(const u8* segment, i32 begin, i32 length)
      : next_(segment + begin), left_(length - begin), ahead_(*next_) {}

  // Makes sure of so many symbols, which is at most 32, and gives them from bit 0 on.
  JP2_DEVICE u32 peek(u32 count) {
    constexpr u32 kLongestRun = 6;  // in bits
    while (known_ < count) {
      while (count_ <= 24) take_byte();
      do {
        decode_run();
      } while (known_ < count && count_ >= kLongestRun);
    }
    return u32(symbols_);
  }

  JP2_DEVICE void skip(u32 count) {
    symbols_ >>= count;
    known_ -= count;
  }

 private:
  // A one stands for a whole run of zeros. A zero is followed by the length of a shorter run, which ends in a
  // one.
  JP2_DEVICE void decode_run() {
    constexpr u64 kExponents = 0x5433222111000;  // a nibble for each state
    constexpr i32 kLastState = 12;
    const u32 exponent = u32(kExponents >> state_) & 15;
    const bool is_whole = i32(bits_) < 0;
    const u32 used = is_whole ? 1 : 1 + exponent;
    known_ += is_whole ? 1U << exponent : __funnelshift_l(bits_, 0, used) + 1;
    symbols_ |= u64(!is_whole) << (known_ - 1);
    bits_ <<= used;
    count_ -= used;
    state_ = clamped(state_ + (is_whole ? 4 : -4), 0, 4 * kLastState);
  }

  // The twelve bits that hold the suffix's length read as ones, as does everything after them.
  JP2_DEVICE void take_byte() {
    const u32 byte = left_ > 2 ? ahead_ : left_ == 2 ? ahead_ | 0x0F : 0xFF;
    count_ += width_;
    bits_ |= low_bits(byte, width_) << (32 - count_);
    width_ = byte == 0xFF ? 7 : 8;
    if (--left_ > 1) ahead_ = *++next_;
  }

  const u8* next_;
  i32 left_;
  u32 ahead_;     // *next_, which nothing touches until it is needed
  u32 bits_ = 0;  // at the top
  u32 count_ = 0;
  u64 symbols_ = 0;
  u32 known_ = 0;  // of those
  i32 state_ = 0;  // times four
  u32 width_ = 8;  // of the next byte
};

}  // namespace jp2cuda::kernels
