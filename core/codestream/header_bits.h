// The bits of a packet header, and the tag trees that are coded in them (T.800 B.10.1 and B.10.2).
#pragma once

#include <bit>

#include "core/codestream/byte_reader.h"

namespace jp2cuda {

// High bits first; a byte after 0xFF has only seven.
class HeaderBits {
 public:
  explicit HeaderBits(Bytes bytes) : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  bool bit() {
    if (count_ == 0) take_byte();
    return (byte_ >> --count_) & 1;
  }

  u32 bits(u32 wanted) {
    if (wanted > 32) fail(Code::invalid, "a packet header has a length of ", wanted, " bits");
    u32 value = 0;
    while (wanted > 0) {
      if (count_ == 0) take_byte();
      const u32 taken = std::min(wanted, count_);
      count_ -= taken;
      wanted -= taken;
      value = (value << taken) | ((byte_ >> count_) & ((1U << taken) - 1));
    }
    return value;
  }

  // Returns the bytes after the header. It cannot end in 0xFF, so one more belongs to it then.
  Bytes finish() {
    if (byte_ == 0xFF && next_ != end_) ++next_;
    return {next_, end_};
  }

 private:
  void take_byte() {
    if (next_ == end_) fail(Code::truncated, "a packet header runs past the end of its data");
    count_ = byte_ == 0xFF ? 7 : 8;
    byte_ = *next_++;
  }

  const u8* next_;
  const u8* end_;
  u32 byte_ = 0;
  u32 count_ = 0;
};

// The shape of a precinct's tag trees in one subband. The nodes live elsewhere, and start as zeros.
class TagTree {
 public:
  // A leaf's value if it is below the threshold. Otherwise `level` tells how far up that was settled: no
  // leaf in the same aligned square, 2^level on a side, is below it either.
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

  Answer decode(HeaderBits& in, u32* nodes, u32 x, u32 y, u32 threshold) const {
    u32 value = 0;
    for (u32 level = top_ + 1; level-- > 0;) {
      u32& node = nodes[offsets_[level] + (y >> level) * pitch(level) + (x >> level)];
      if (!(node & kKnown)) {
        node = std::max(node, value);
        while (node < threshold) node += in.bit() ? kKnown : 1;
        if (!(node & kKnown)) return {false, 0, level};
      }
      value = node & ~kKnown;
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
