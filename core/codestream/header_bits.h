// The bits of a packet header, and the tag trees that are coded in them (T.800 B.10.1 and B.10.2).
#pragma once

#include <algorithm>
#include <bit>

#include "core/codestream/byte_reader.h"

namespace jp2cuda {

// High bits first; a byte after 0xFF has only seven. It reads ahead, and gives zeros past the end, which is
// an error only if one of them is used.
class HeaderBits {
 public:
  explicit HeaderBits(Bytes bytes) : bytes_(bytes) {}

  // The next 32 bits, in the high half of the result.
  u64 peek() {
    if (count_ < 32) fill();
    return bits_;
  }

  void skip(u32 count) {
    if (count > count_) fail(Code::truncated, "a packet header runs past the end of its data");
    bits_ <<= count;
    count_ -= count;
  }

  u32 bits(u32 count) {
    if (count > 32) fail(Code::invalid, "a packet header has a length of ", count, " bits");
    const auto value = u32(peek() >> 32 >> (32 - count));
    skip(count);
    return value;
  }

  bool bit() { return bits(1); }

  // Returns the bytes after the header. It cannot end in 0xFF, so one more belongs to it then.
  Bytes finish() {
    while (next_ > 0 && count_ >= width_of(next_ - 1)) count_ -= width_of(--next_);
    return bytes_.subspan(std::min(next_ + (width_of(next_) == 7), bytes_.size()));
  }

 private:
  u32 width_of(std::size_t index) const { return index > 0 && bytes_[index - 1] == 0xFF ? 7 : 8; }

  void fill() {
    if (next_ + 4 <= bytes_.size() && width_of(next_) == 8) {
      const auto word = u32(big_endian(bytes_, next_, 4));
      if ((((word & 0x7F7F7F7F) + 0x01010101) & word & 0x80808000) == 0) {  // none of the first three is 0xFF
        count_ += 32;
        bits_ |= u64(word) << (64 - count_);
        next_ += 4;
        return;
      }
    }
    for (; count_ < 32 && next_ < bytes_.size(); ++next_) {
      const u32 width = width_of(next_);
      count_ += width;
      bits_ |= u64(bytes_[next_] & ((1U << width) - 1)) << (64 - count_);
    }
  }

  Bytes bytes_;
  std::size_t next_ = 0;
  u64 bits_ = 0;
  u32 count_ = 0;
};

// The shape of a precinct's tag trees in one subband. The nodes live elsewhere, and start as zeros.
class TagTree {
 public:
  // For a leaf that is not known yet: its value if it is below the threshold. Otherwise `level` tells how far
  // up that was settled: no leaf in the same aligned square, 2^level on a side, is below it either.
  struct Answer {
    bool below;
    u32 value;
    u32 level;
  };

  TagTree(u32 width, u32 height)
      : top_(std::bit_width(std::max(width, height) - 1)), last_column_(width - 1) {
    for (u32 level = 0; level <= top_; ++level) {
      offsets_[level] = nodes_;
      nodes_ += pitch(level) * (((height - 1) >> level) + 1);
    }
  }

  u32 node_count() const { return nodes_; }

  // Most of a leaf's ancestors are known already, so it climbs only to the first that is, and decodes down
  // from there.
  Answer decode(HeaderBits& in, u32* nodes, u32 x, u32 y, u32 threshold) const {
    const auto node_at = [&](u32 level) -> u32& {
      return nodes[offsets_[level] + (y >> level) * pitch(level) + (x >> level)];
    };
    u32 level = 1;
    while (level <= top_ && !(node_at(level) & kKnown)) ++level;
    u32 value = level <= top_ ? node_at(level) & ~kKnown : 0;
    while (level-- > 0) {
      u32& node = node_at(level);
      value = std::max(node, value);
      // Each zero raises the value, and a one says that it has been reached.
      for (bool reached = false; !reached;) {
        if (value >= threshold) {
          node = value;
          return {false, 0, level};
        }
        const u32 most = std::min(threshold - value, 31U);
        const u32 zeros = std::min<u32>(std::countl_zero(in.peek() | 1), most);
        reached = zeros < most;
        in.skip(zeros + reached);
        value += zeros;
      }
      node = value | kKnown;
    }
    return {true, value, 0};
  }

 private:
  static constexpr u32 kKnown = 1U << 31;  // without it, a node holds a lower bound

  u32 pitch(u32 level) const { return (last_column_ >> level) + 1; }

  u32 top_;
  u32 last_column_;
  u32 nodes_ = 0;
  u32 offsets_[16];  // a precinct is at most 2^15 across
};

}  // namespace jp2cuda
