// A precinct's two tag trees in one subband: inclusion, and zero bit-planes (T.800 B.10.2).
//
// Leaves take no memory, and no node keeps a lower bound. A packet reads every inclusion node that it can up
// to its own layer, so one that is still unknown is at least its parent, and past the last packet's layer. A
// node of zero bit-planes is always read to its end.
#pragma once

#include <optional>

#include "core/packets/header_bits.h"

namespace jp2cuda {

// The trees have one shape, so their nodes lie in pairs. Each starts as zero.
struct TagNodes {
  u32 inclusion;
  u32 zero_planes;
};

// A view of the nodes, one row of leaves at a time.
class TagTrees {
 public:
  // For a leaf that is not known yet: its value if it is below the threshold. Otherwise `level` tells how far
  // up that was settled: no leaf in the same aligned square, 2^level on a side, is below it either.
  struct Answer {
    bool below;
    u32 value;
    u32 level;
  };

  static u32 node_count(u32 width, u32 height) {
    u32 count = 0;
    while ((width | height) > 1) count += (width = half(width)) * (height = half(height));
    return count;
  }

  TagTrees(TagNodes* nodes, u32 width, u32 height) : top_(std::bit_width((width - 1) | (height - 1))) {
    for (u32 level = 1; level <= top_; ++level) {
      rows_[level] = firsts_[level] = nodes;
      widths_[level] = width = half(width);
      nodes += width * (height = half(height));
    }
    rows_[top_ + 1] = &above_root_;
  }
  TagTrees(const TagTrees&) = delete;
  TagTrees& operator=(const TagTrees&) = delete;

  // In order from 0, though rows may be passed over.
  void select_row(u32 y) {
    for (u32 level = 1, changed = (y ^ y_) >> 1; changed != 0; ++level, changed >>= 1) {
      rows_[level] = firsts_[level] + (y >> level) * widths_[level];
    }
    y_ = y;
  }

  // Most blocks come in their precinct's first layer, and so do all their ancestors. Those that start at this
  // leaf are then a run of ones in one tree, and all unknown in the other. If so, it reads that much, and
  // gives the leaf's zero bit-planes.
  [[gnu::always_inline]] std::optional<u32> decode_in_first_layer(HeaderBits& in, u32 x, u32 threshold) {
    u32 level = std::countr_zero(x | y_ | 1U << top_);
    u32 value = rows_[level + 1][x >> (level + 1)].zero_planes;
    if (!(value & kKnown) || ~in.peek(kMaxTreeLevels) >> (63 - level) != 0) return std::nullopt;
    in.skip(level + 1);
    for (value &= ~kKnown; level > 0; --level) {
      value = in.count_zeros(value, threshold);
      rows_[level][x >> level] = {kKnown, value | kKnown};
    }
    return in.count_zeros(value, threshold);
  }

  // It climbs to the first ancestor that is known, and decodes down from there. `least` is the threshold of
  // the last packet that read this tree.
  template <u32 TagNodes::*kTree>
  [[gnu::always_inline]] Answer decode(HeaderBits& in, u32 x, u32 least, u32 threshold) {
    u32 level = 1;
    u32 value = 0;
    for (; !((value = rows_[level][x >> level].*kTree) & kKnown); ++level) {
      if (value == threshold) return {false, 0, level};
    }
    value = std::max(value & ~kKnown, least);
    while (--level > 0) {
      value = in.count_zeros(value, threshold);
      rows_[level][x >> level].*kTree = value < threshold ? value | kKnown : value;
      if (value == threshold) return {false, 0, level};
    }
    value = in.count_zeros(value, threshold);
    return {value < threshold, value, 0};
  }

 private:
  // Without it, a node holds the last threshold that it was not below.
  static constexpr u32 kKnown = 1U << 31;
  static constexpr u32 kMaxTreeLevels = 16;  // a precinct is at most 2^15 across

  static u32 half(u32 side) { return (side + 1) / 2; }

  u32 top_;  // the root's level
  u32 y_ = 0;
  TagNodes above_root_{kKnown, kKnown};  // ends every climb

  // At each level above the leaves.
  TagNodes* firsts_[kMaxTreeLevels];
  u32 widths_[kMaxTreeLevels];
  TagNodes* rows_[kMaxTreeLevels + 1];  // over the selected leaves
};

}  // namespace jp2cuda
