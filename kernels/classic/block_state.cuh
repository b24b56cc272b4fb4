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
  u16* plane_bits;  // its samples in the current bit-plane, packed

  // What the passes code (T.800 D.3): the first those of `open` that have a significant neighbour.
  JP2_DEVICE u32 open() const { return inside & ~significant.low; }
  JP2_DEVICE u32 to_refine() const { return significant.low & patch::kOwn & ~visited; }
  JP2_DEVICE u32 to_clean_up() const { return inside & ~significant.low & ~visited; }

  // For the refinement pass: the samples that the pass before it found, and those that it codes for the first
  // time with no significant neighbour.
  JP2_DEVICE u32 newly_significant() const { return significant.low & patch::kOwn & visited; }
  JP2_DEVICE u32 lone() const { return ~refined & ~significant.neighbours(); }

  JP2_DEVICE void save() const {
    *home = {significant.low & patch::kOwn, negative.low & patch::kOwn, visited, refined};
  }

  JP2_DEVICE void set_plane(u32 ones) const { *plane_bits = patch::packed(ones); }

  // The atomic is not for safety: unlike |=, it does not wait for memory. It takes only whole words.
  JP2_DEVICE void add_to_plane(u32 ones) const {
    u8* const bytes = reinterpret_cast<u8*>(plane_bits);
    const u32 lead = bytes_into_word(bytes);
    atomicOr(reinterpret_cast<u32*>(bytes - lead), u32(patch::packed(ones)) << (8 * lead));
  }
};

// One lane's share of its warp's scratch memory; see ClassicWarp for the layout.
class BlockState {
 public:
  JP2_DEVICE BlockState(void* scratch, const ClassicWarp& warp, u32 lane, const BlockArea& area,
                        bool vertically_causal)
      : lanes_(warp.lanes),
        stripe_pitch_((warp.across + 1U) * lanes_),
        bits_pitch_(warp.across * lanes_),
        plane_pitch_(warp.stripes * bits_pitch_),
        width_(area.width),
        height_(area.height),
        below_mask_(vertically_causal ? 0 : ~0U) {
    PatchState* const first = static_cast<PatchState*>(scratch) + warp.scratch;
    patches_ = first + stripe_pitch_ + lane;
    planes_ = reinterpret_cast<u16*>(first + warp.state_patches() * lanes_) + lane;
  }

  // Makes every sample insignificant, and so the border too. Several threads may take a share each.
  JP2_DEVICE void clear(const ClassicWarp& warp, u32 share = 0, u32 shares = 1) const {
    PatchState* const first = patches_ - stripe_pitch_;
    for (u32 i = share * lanes_; i < warp.state_patches() * lanes_; i += shares * lanes_) first[i] = {};
  }

  JP2_DEVICE u32 width() const { return width_; }
  JP2_DEVICE u32 height() const { return height_; }
  JP2_DEVICE u32 below_mask() const { return below_mask_; }  // 0 if a stripe does not see the next
  JP2_DEVICE u32 across() const { return ceil_div(width_, patch::kSize); }
  JP2_DEVICE u32 stripes() const { return ceil_div(height_, patch::kSize); }

  JP2_DEVICE PatchState& state(u32 stripe, u32 column) const {
    return patches_[stripe * stripe_pitch_ + column * lanes_];
  }

  // Planes count from the block's first, downward.
  JP2_DEVICE u16* plane_bits(u32 plane, u32 stripe, u32 column) const {
    return planes_ + (plane * plane_pitch_ + stripe * bits_pitch_ + column * lanes_);
  }

  // Calls visit(PatchView&) in scan order. A patch needs its right neighbour for its border, and the one
  // after that is loaded meanwhile.
  template <class Visit>
  JP2_DEVICE void for_each_patch(u32 plane, Visit visit) const {
    PatchView view{};
    JP2_NO_UNROLL
    for (u32 stripe = 0; stripe * patch::kSize < height_; ++stripe) {
      const u32 rows = patch::first_rows(height_ - stripe * patch::kSize);
      view.significant.low = view.negative.low = 0;
      view.home = patches_ + stripe * stripe_pitch_;
      view.plane_bits = plane_bits(plane, stripe, 0);
      PatchState right = with_rows(load(view.home));
      Loaded ahead = load(view.home + lanes_);
      JP2_NO_UNROLL
      for (i32 columns = i32(width_); columns > 0; columns -= patch::kSize) {
        const PatchState here = right;
        right = with_rows(ahead);
        if (columns > i32(patch::kSize)) ahead = load(view.home + 2 * lanes_);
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
  // A patch, and the significance and signs of its neighbours above and below.
  struct Loaded {
    PatchState own;
    uint2 above;
    uint2 below;
  };

  JP2_DEVICE Loaded load(const PatchState* at) const {
    return {*at, *reinterpret_cast<const uint2*>(at - i32(stripe_pitch_)),
            *reinterpret_cast<const uint2*>(at + stripe_pitch_)};
  }

  JP2_DEVICE PatchState with_rows(const Loaded& loaded) const {
    const auto& [own, above, below] = loaded;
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
  u16* planes_;
};

}  // namespace jp2cuda::kernels
