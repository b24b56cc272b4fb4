// Turns a subband's code-blocks into jobs, and checks all that the kernels will take on trust.
#pragma once

#include "core/batch/job_lists.h"
#include "core/packets/precinct_store.h"

namespace jp2cuda {

// What a picture's QCD, QCC and RGN say about a subband (T.800 E.1 and H.1).
struct SubbandCoding {
  SubbandCoding(const TileParameters& parameters, const Resolution& resolution, u8 band_orientation,
                u32 depth);

  i32 planes;           // Mb, with the ROI shift
  i32 max_planes;       // that its coefficients may really have
  float half_step = 0;  // 0 for the reversible path
  u8 roi_shift;
  u8 style;
  u8 orientation;
};

class BlockPlanner {
 public:
  // `doubtful` says that the tile's packets do not account for all its data.
  BlockPlanner(const SubbandCoding& coding, kernels::BlockOwner owner, bool doubtful, JobLists& jobs)
      : coding_(coding), owner_(owner), doubtful_(doubtful), jobs_(jobs) {}

  // `block` has some of `contributions`. False if there is nothing sound to decode; its area must then be
  // cleared.
  bool add(const CodeBlock& block, std::span<const Contribution> contributions,
           const kernels::BlockArea& area);

 private:
  // A block's contributions, from the first on.
  using Chain = std::span<const Contribution* const>;

  bool add_classic(const CodeBlock& block, Chain chain, const kernels::BlockArea& area);
  bool add_ht(const CodeBlock& block, Chain chain, const kernels::BlockArea& area);
  kernels::CodewordSegment add_input(Chain chain);
  kernels::CodewordSegment take_segment(Chain& chain);
  void require_planes(i32 planes) const;
  bool reject(const char* problem);

  const SubbandCoding coding_;
  const kernels::BlockOwner owner_;
  const bool doubtful_;
  JobLists& jobs_;
};

}  // namespace jp2cuda
