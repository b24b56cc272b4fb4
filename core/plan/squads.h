// Decides which classic code-blocks share a warp.
#pragma once

#include <span>
#include <vector>

#include "kernels/block_jobs.h"

namespace jp2cuda {

// A warp takes as long as its slowest lane at every step, so blocks are sorted until neighbours are alike in
// shape, in their last pass and in length. Each warp then gets an equal share of the frame's work: the
// longest blocks, which decide when the frame ends, have the fewest neighbours to wait for.
class SquadBuilder {
 public:
  // `warps` is how many the frame should be spread over; it gets more if they would have over 32 blocks each.
  void build(std::span<const kernels::ClassicJob> jobs, u32 warps);

  // Indices into `jobs`, in the order that the squads refer to.
  std::span<const u32> order() const { return order_; }
  std::span<const kernels::Squad> squads() const { return squads_; }
  u64 scratch_units() const { return scratch_units_; }

 private:
  void sort(std::span<const kernels::ClassicJob> jobs);

  std::vector<u16> keys_;
  std::vector<u32> starts_;
  std::vector<u32> order_;
  std::vector<kernels::Squad> squads_;
  u64 scratch_units_ = 0;
};

}  // namespace jp2cuda
