// What a lane remembers of its code-block between passes, and the walk over it that every pass shares.
#pragma once

#include "kernels/block_jobs.h"
#include "kernels/patch.cuh"

namespace jp2cuda::kernels {

// Masks of a patch's own samples.
struct alignas(16) PatchState {
  u32 significant;
  u32 negative;
  u32 visited;  // coded by the latest significance propagation pass
  u32 refined;  // coded by some magnitude refinement pass
};

// A patch as a pass sees it.
struct PatchView {
  patch::Mask significant;
  patch::Mask negative;
  u32 visited;
  u32 refined;
  u32 inside;  // the samples that lie in the block
  PatchState* home;
  u32* plane_bits;  // its word in the current bit-plane

  JP2_DEVICE void save() const {
    *home = {significant.low & patch::kOwn, negative.low & patch::kOwn, visited, refined};
  }
};

// One lane's share of its squad's scratch memory; see Squad for the layout.
class BlockState {
 public:
  JP2_DEVICE BlockState(void* scratch, const Squad& squad, const BlockArea& area, bool vertically_causal)
      : lanes_(squad.lanes),
        stripe_pitch_((squad.across + 1U) * lanes_),
        bits_pitch_(squad.across * lanes_),
        plane_pitch_(squad.stripes * bits_pitch_),
        width_(area.width),
        height_(area.height),
        below_mask_(vertically_causal ? 0 : ~0U) {
    PatchState* const all = static_cast<PatchState*>(scratch) + squad.scratch;
    const u32 count = squad.state_patches() * lanes_;
    for (u32 i = lane_index(); i < count; i += lanes_) all[i] = {};
    patches_ = all + stripe_pitch_ + lane_index();
    planes_ = reinterpret_cast<u32*>(all + count) + lane_index();
  }

  JP2_DEVICE const PatchState& state(u32 stripe, u32 column) const {
    return patches_[stripe * stripe_pitch_ + column * lanes_];
  }

  // Planes count from the block's first, downward.
  JP2_DEVICE u32* plane_bits(u32 plane, u32 stripe, u32 column) const {
    return planes_ + (plane * plane_pitch_ + stripe * bits_pitch_ + column * lanes_);
  }

  // Calls visit(PatchView&) in scan order. A patch needs its right neighbour for its border.
  template <class Visit>
  JP2_DEVICE void for_each_patch(u32 plane, Visit visit) const {
    PatchView view{};
    JP2_NO_UNROLL
    for (u32 stripe = 0; stripe * patch::kSize < height_; ++stripe) {
      const u32 rows = patch::first_rows(height_ - stripe * patch::kSize);
      view.significant.low = view.negative.low = 0;
      view.home = patches_ + stripe * stripe_pitch_;
      view.plane_bits = plane_bits(plane, stripe, 0);
      PatchState right = load(view.home);
      JP2_NO_UNROLL
      for (i32 columns = i32(width_); columns > 0; columns -= patch::kSize) {
        const PatchState here = right;
        right = load(view.home + lanes_);
        view.significant = patch::Mask::between(view.significant.low, here.significant, right.significant);
        view.negative = patch::Mask::between(view.negative.low, here.negative, right.negative);
        view.visited = here.visited;
        view.refined = here.refined;
        view.inside = rows & patch::first_columns(columns);
        visit(view);
        view.home += lanes_;
        view.plane_bits += lanes_;
      }
    }
  }

 private:
  // A patch with the border rows from its neighbours above and below.
  JP2_DEVICE PatchState load(const PatchState* at) const {
    const PatchState own = *at;
    const uint2 above = *reinterpret_cast<const uint2*>(at - i32(stripe_pitch_));
    const uint2 below = *reinterpret_cast<const uint2*>(at + stripe_pitch_);
    return {patch::with_rows(own.significant, above.x, below.x & below_mask_),
            patch::with_rows(own.negative, above.y, below.y & below_mask_), own.visited, own.refined};
  }

  u32 lanes_;
  u32 stripe_pitch_;
  u32 bits_pitch_;
  u32 plane_pitch_;
  u32 width_;
  u32 height_;
  u32 below_mask_;
  PatchState* patches_;
  u32* planes_;
};

}  // namespace jp2cuda::kernels
