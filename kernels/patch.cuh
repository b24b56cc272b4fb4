// A patch is four columns of a four-row stripe, held as a bit mask together with a one-sample border.
//
//              x = -1   0   1   2   3   4
//        y = -1    35  29  23  17  11   5
//             0    34 [28  22  16  10]  4
//             1    33 [27  21  15   9]  3
//             2    32 [26  20  14   8]  2
//             3    31 [25  19  13   7]  1
//             4    30  24  18  12   6   0
//
// Descending bit order is the scan order, so the next sample to code is the highest bit of a mask, and a
// sample's neighbours are one shift away. The patch's own samples lie in the low word: only the border
// reaches into the high one, which therefore stays constant while the patch is decoded.
#pragma once

#include "kernels/bits.cuh"

namespace jp2cuda::kernels::patch {

constexpr u32 kSize = 4;
constexpr int kSamples = kSize * kSize;
constexpr int kColumnBits = 6;
constexpr u32 kEachColumn = 0x01041040;
constexpr u32 kOwn = kEachColumn * 0x1E;
constexpr u32 kRowAbove = kEachColumn << 5;
constexpr u32 kRowBelow = kEachColumn;

JP2_SHARED_CODE constexpr int bit_of(int x, int y) { return 28 - kColumnBits * x - y; }

// A window is a patch shifted so that one sample stands at this bit.
constexpr int kCentre = 7;
JP2_SHARED_CODE constexpr u32 window_bit(int dx, int dy) { return 1U << (kCentre - kColumnBits * dx - dy); }

constexpr u32 kNeighbours = 0x7147;  // of the centre

// The top samples of the columns that a mask has all of, and from those the rest of them.
JP2_DEVICE u32 tops_of_whole_columns(u32 mask) { return mask & (mask << 1) & (mask << 2) & (mask << 3); }
JP2_DEVICE u32 below_tops(u32 tops) { return tops - (tops >> 3); }

// The neighbours of a sample, if there is one, that the scan has yet to reach.
JP2_DEVICE u32 later_neighbours(u32 sample) {
  constexpr u32 kLater = window_bit(0, 1) | window_bit(1, -1) | window_bit(1, 0) | window_bit(1, 1);
  return __umulhi(sample, kLater << (32 - kCentre));
}

// The first sample of a mask. For an empty one it is of no use, but does no harm.
struct Place {
  JP2_DEVICE explicit Place(u32 mask) : shift(highest_bit(mask) - kCentre) {}

  JP2_DEVICE u32 sample() const { return shifted<1U << kCentre>(shift); }

  int shift;  // that brings it to the centre of a window
};

// The own samples in the first `count` rows, or columns.
JP2_DEVICE u32 first_rows(u32 count) { return kEachColumn * ((0x1E0 >> lesser(count, kSize)) & 0x1E); }
JP2_DEVICE u32 first_columns(u32 count) { return ~__funnelshift_rc(~0U >> 2, 0, kColumnBits * count); }

// Adds the border rows to a patch's own samples, from the own samples of the patches above and below.
JP2_DEVICE u32 with_rows(u32 own, u32 above, u32 below) {
  return own | ((above << 4) & kRowAbove) | ((below >> 4) & kRowBelow);
}

// The own samples without the gaps between their columns: sample (x, y) is bit 15 - 4 * x - y.
JP2_DEVICE u16 packed(u32 own) {
  const u32 pairs = (own & 0x00780780) | ((own >> 2) & ~0x00780780U);  // at bits 7 and 19
  return u16(((pairs >> 7) & 0xFF) | ((pairs >> 11) & ~0xFFU));
}

// One flag for each of the 36 samples.
struct Mask {
  u32 low;
  u32 high;

  // From three neighbouring results of with_rows. `left` may also be the low word of a Mask.
  JP2_DEVICE static Mask between(u32 left, u32 here, u32 right) {
    return {((left & 0xC0) << 24) | here | (right >> 24), left >> 8};
  }

  JP2_DEVICE u32 window(Place place) const { return __funnelshift_r(low, high, place.shift); }

  // The own samples that have a flagged sample among their eight neighbours, and stray border bits.
  JP2_DEVICE u32 neighbours() const {
    const u32 beside = (low << kColumnBits) | __funnelshift_r(low, high, kColumnBits);
    const u32 row = beside | low;
    return beside | (row << 1) | (row >> 1);
  }
};

}  // namespace jp2cuda::kernels::patch
