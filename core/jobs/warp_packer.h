// Decides which classic code-blocks share a warp.
#pragma once

#include "core/base/worker_pool.h"
#include "core/jobs/block_lists.h"

namespace jp2cuda {

// A warp takes as long as its slowest lane at every step, so blocks are sorted until neighbours are alike in
// shape, in their passes and in length. Each warp then gets an equal share of the batch's cost: the
// longest blocks, which decide when the batch ends, have the fewest neighbours to wait for.
class WarpPacker {
 public:
  explicit WarpPacker(TableMemory* memory) : blocks_(memory), half_sorted_(memory), warps_(memory) {}

  void clear();

  // Jobs are numbered in the order in which they are added. They must last until they are packed.
  void add(const BlockLists& jobs);

  // Spreads them over this many warps, or over more if those would have over 32 blocks each. If the longest
  // are few enough, they get a warp each first. Each of a team's threads sorts a group of its own.
  void pack(u32 warps, const Team& team = {});

  bool has_solos() const { return has_solos_; }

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

  struct Costs {
    u64 total = 0;
    u32 most = 0;
  };

  Costs describe(u32 first, u32 end);
  void sort(u32 first, u32 end);
  u32 put_solos_first(u32 most, Costs& costs);
  void fill_warps(u32 first, u32 end, u64 share);

  std::vector<const BlockLists*> lists_;
  u32 count_ = 0;
  Table<Block> blocks_;  // it and the next keep their greatest length
  Table<Block> half_sorted_;
  Table<kernels::ClassicWarp> warps_;
  u64 scratch_units_ = 0;
  bool has_solos_ = false;
};

}  // namespace jp2cuda
