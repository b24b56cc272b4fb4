// What a warp remembers of a code-block that it has to itself. Each sample has a byte, in scan order, and so
// each patch lies where its PatchState will.
#pragma once

#include "kernels/classic/block_state.cuh"
#include "kernels/device_helpers.cuh"

namespace jp2cuda::kernels {

// A lane's sample in a group, which is two patches side by side. Scan order runs from the highest lane down,
// so each half of a ballot is a packed patch.
struct SoloSample {
  // Windows of the first two fit between each other's bits.
  static constexpr u32 kSignificant = 1;
  static constexpr u32 kNegative = 8;
  static constexpr u32 kVisited = 2;  // these two as in PatchState
  static constexpr u32 kRefined = 4;

  static constexpr u32 kTopLanes = 0x88888888;  // of each column

  JP2_DEVICE bool is_significant() const { return around & patch::window_bit(0, 0); }
  JP2_DEVICE bool is_open() const { return is_inside && !is_significant(); }
  JP2_DEVICE bool has_neighbour() const { return around & patch::kNeighbours; }
  JP2_DEVICE u32 negative_window() const { return around / kNegative; }

  // Where another lane's sample is in this one's window, or 0 if it is too far away.
  JP2_DEVICE static u32 window_bit_of(u32 lane) {
    const auto place = [](u32 of) { return of + of / patch::kSize * (patch::kColumnBits - patch::kSize); };
    return __funnelshift_lc(0, 1, place(lane) + (patch::kCentre - place(lane_index()))) &
           (patch::kNeighbours | patch::window_bit(0, 0));
  }

  // From a mask of lanes.
  JP2_DEVICE static u16 own_patch_of(u32 lanes) { return u16(lanes >> (lane_index() & patch::kSamples)); }

  JP2_DEVICE void set_plane(u32 ones) const {
    if (leads_patch) *plane_bits = own_patch_of(ones);
  }

  JP2_DEVICE void add_to_plane(u32 ones) const {
    if (leads_patch) *plane_bits |= own_patch_of(ones);
  }

  u32 around;  // the windows of significance and of signs
  u32 marks;   // kVisited and kRefined
  bool is_inside;
  bool leads_patch;
  u16* plane_bits;
};

// The whole warp calls each function.
class SoloState {
 public:
  JP2_DEVICE explicit SoloState(const BlockState& block) : block_(block) {}

  // Calls visit(SoloSample&) in scan order. A lane loads only the middle column of its window, two groups
  // ahead, and gets the other two from the lanes beside it.
  template <class Visit>
  JP2_DEVICE void for_each_group(u32 plane, Visit visit) const {
    constexpr u32 kColumns = tuning::kWarp / patch::kSize;
    const u32 index = tuning::kWarp - 1 - lane_index();
    const u32 x = index / patch::kSize;
    const u32 y = index % patch::kSize;
    const i32 to_next_stripe = i32(bytes_of(1) - bytes_of(0)) - i32(patch::kSize - 1);
    const i32 up = y == 0 ? -to_next_stripe : -1;
    const i32 down = y == patch::kSize - 1 ? to_next_stripe : 1;
    const u32 seen_below = y == patch::kSize - 1 ? kSeen & block_.below_mask() : kSeen;
    JP2_NO_UNROLL
    for (u32 stripe = 0; stripe < block_.stripes(); ++stripe) {
      const u32 width = stripe * patch::kSize + y < block_.height() ? block_.width() : 0;
      u8* own = bytes_of(stripe) + index;
      u16* plane_bits = block_.plane_bits(plane, stripe, x / patch::kSize);
      const auto load = [&](u32 left) {
        const u8* const at = bytes_of(stripe) + index + left * patch::kSize;
        return left < block_.width() ? Column{at[up], *at, at[down]} : Column{};
      };
      const auto window_of = [&](const Column& bytes) {
        return 4 * (bytes.above & kSeen) + 2 * (bytes.own & kSeen) + (bytes.below & seen_below);
      };
      __syncwarp();
      const Column first = load(0);
      Column ahead = load(kColumns);
      u32 flags = first.own & ~kSeen;
      u32 column = window_of(first);
      u32 column_before = 0;
      JP2_NO_UNROLL
      for (u32 left = 0; left < block_.width(); left += kColumns, own += tuning::kWarp, plane_bits += 2) {
        const u32 next_flags = ahead.own & ~kSeen;
        const u32 next_column = window_of(ahead);
        const u32 on_left =
            __shfl_sync(kAllLanes, x == kColumns - 1 ? column_before : column, lane_index() + patch::kSize);
        const u32 on_right =
            __shfl_sync(kAllLanes, x == 0 ? next_column : column, lane_index() - patch::kSize);
        ahead = load(left + 2 * kColumns);
        const bool is_inside = left + x < width;
        SoloSample sample{(on_left << 2 * patch::kColumnBits) + (column << patch::kColumnBits) + on_right,
                          flags, is_inside, is_inside && index % patch::kSamples == 0, plane_bits};
        visit(sample);
        *own = u8(((sample.around >> patch::kCentre) & kSeen) | sample.marks);
        column_before = low_bits(sample.around >> patch::kColumnBits, patch::kColumnBits);
        column = next_column;
        flags = next_flags;
      }
    }
  }

  // Leaves what the coefficients are made from. Until then, each word of a PatchState is a column.
  JP2_DEVICE void turn_into_patches() const {
    __syncwarp();
    JP2_NO_UNROLL
    for (u32 i = lane_index(); i < block_.across() * block_.stripes(); i += tuning::kWarp) {
      PatchState& state = block_.state(i / block_.across(), i % block_.across());
      const PatchState columns = state;
      const auto mask_of = [&](u32 flag) {
        constexpr u32 kEachByte = 0x01010101;
        constexpr u32 kGatherAtTop = 0x08040201;
        u32 mask = 0;
        for (const u32 column : {columns.significant, columns.negative, columns.visited, columns.refined}) {
          mask = (mask << patch::kColumnBits) + ((column / flag & kEachByte) * kGatherAtTop >> 24);
        }
        return mask << patch::kCentre;
      };
      state = {mask_of(SoloSample::kSignificant), mask_of(SoloSample::kNegative),
               mask_of(SoloSample::kVisited)};
    }
  }

 private:
  static constexpr u32 kSeen = SoloSample::kSignificant | SoloSample::kNegative;  // by neighbours

  struct Column {
    u32 above;
    u32 own;
    u32 below;
  };

  JP2_DEVICE u8* bytes_of(u32 stripe) const { return reinterpret_cast<u8*>(&block_.state(stripe, 0)); }

  const BlockState& block_;
};

}  // namespace jp2cuda::kernels
