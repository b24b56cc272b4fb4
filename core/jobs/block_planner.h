// Turns a subband's code-blocks into jobs, and checks all that the kernels will take on trust.
#pragma once

#include "core/jobs/job_lists.h"
#include "core/packets/tile_index.h"

namespace jp2cuda {

// What a picture's QCD, QCC and RGN say about a subband (T.800 E.1 and H.1).
struct SubbandCoding {
  // What its component's have in common.
  struct Component {
    Component(const TileParameters& parameters, const ImageSize& size, u32 component);

    u32 index;
    const Quantization* quantization;
    u32 depth;
    u8 roi_shift;
    bool has_color_transform;
  };

  SubbandCoding(const Component& component, const Resolution& resolution, u32 subband);

  i32 planes;           // Mb, with the ROI shift
  i32 max_planes;       // that its coefficients may really have
  float half_step = 0;  // 0 for the reversible path
  u8 roi_shift;
  u8 style;
  u8 orientation;
};

// Adds a job for each of the window's code-blocks that has sound data, and clears the rest, unless the
// window has no data at all. Its tile's share of the tier starts at `first_coefficient`.
JobLists::Subband plan_blocks(const TileIndex& index, const SubbandWindow& window,
                              const SubbandCoding::Component& component, kernels::BlockOwner owner,
                              u64 first_coefficient, BlockLists& jobs);

}  // namespace jp2cuda
