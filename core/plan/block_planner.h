// Turns a subband's code-blocks into jobs, and checks all that the kernels will take on trust.
#pragma once

#include "core/codestream/tile_reader.h"
#include "core/plan/job_lists.h"

namespace jp2cuda {

class BlockPlanner {
 public:
  BlockPlanner(const TileReader& tile, u32 tile_index, const Resolution& resolution, const Subband& band,
               u32 depth, JobLists& jobs);

  // False if the block has nothing to decode, or nothing sound; its area must then be cleared.
  bool add(const CodeBlock& block, const kernels::BlockArea& area);

 private:
  bool add_classic(const CodeBlock& block, const kernels::BlockArea& area);
  bool add_ht(const CodeBlock& block, const kernels::BlockArea& area);
  u32 stage_segments(const CodeBlock& block);
  void require_planes(i32 planes) const;
  bool reject(const char* problem);

  const TileBlocks& blocks_;
  JobLists& jobs_;
  u32 tile_index_;
  i32 planes_;  // Mb, with the ROI shift
  float half_step_ = 0;
  u8 roi_shift_;
  u8 style_;
  u8 orientation_;
};

}  // namespace jp2cuda
