// Decides which classic code-blocks share a warp.
#pragma once

#include "core/batch/job_lists.h"

namespace jp2cuda {

// A warp takes as long as its slowest lane at every step, so blocks are sorted until neighbours are alike in
// shape, in their passes and in length. Each warp then gets an equal share of the batch's work: the
// longest blocks, which decide when the batch ends, have the fewest neighbours to wait for.
class WarpPacker {
 public:
  explicit WarpPacker(TableMemory* memory) : blocks_(memory), half_sorted_(memory), warps_(memory) {}

  void clear();

  // Jobs are numbered in the order in which they are added.
  void add(const JobLists& jobs);

  // Spreads them over this many warps, or over more if those would have over 32 blocks each.
  void pack(u32 warps);

  std::span<const kernels::ClassicWarp> warps() const { return warps_; }
  u64 scratch_units() const { return scratch_units_; }

  // Writes the jobs' numbers in the order that the warps refer to.
  void write_order(u32* order) const;

 private:
  struct Block {
    u32 job;
    u32 cost;
    u32 key : 24;
    u32 planes : 8;
    u16 across;  // patches
    u16 stripes;
  };

  void sort();

  Table<Block> blocks_;
  Table<Block> half_sorted_;
  Table<kernels::ClassicWarp> warps_;
  u64 total_cost_ = 0;
  u64 scratch_units_ = 0;
};

}  // namespace jp2cuda
