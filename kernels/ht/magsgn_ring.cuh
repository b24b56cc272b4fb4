// The one HT bit-stream that a whole warp reads together.
#pragma once

#include "kernels/device_helpers.cuh"

namespace jp2cuda::kernels {

// The MagSgn stream with its stuffing removed, in a ring in shared memory where any lane can read any bit.
// The whole warp calls everything but peek().
class MagSgnRing {
 public:
  // Room for the most that 32 quads can take, 124 words, and for what a refill adds and clears.
  static constexpr u32 kWords = 256;

  // Positions count from the start of the aligned word that holds the stream's first byte. What lies before
  // that byte reads as zeros, which stuff nothing.
  JP2_DEVICE MagSgnRing(u32* ring, const u8* bytes, i32 length)
      : ring_(ring),
        words_(reinterpret_cast<const u32*>(bytes - bytes_into_word(bytes))),
        length_(length + i32(bytes_into_word(bytes))) {
    fetch();
    if (lane_index() > 0) return;
    ring_[0] = 0;
    ahead_ &= ~0U << (8 * bytes_into_word(bytes));
  }

  // The position after the stream's last byte, if nothing is stuffed.
  JP2_DEVICE u32 stream_end() const { return 8 * u32(length_); }

  JP2_DEVICE void fill_to(u32 position) {
    while (end_ < position) refill();
  }

  // The 64 bits from a position on.
  JP2_DEVICE uint2 peek(u32 position) const {
    const u32 word = position / 32;
    const u32 middle = ring_[(word + 1) % kWords];
    return {__funnelshift_r(ring_[word % kWords], middle, position),
            __funnelshift_r(middle, ring_[(word + 2) % kWords], position)};
  }

 private:
  // Nothing touches the word until the next refill, or it would be waited for.
  JP2_DEVICE void fetch() {
    if (4 * next_ < length_) ahead_ = words_[next_];
  }

  // Each lane unstuffs one word, and ORs it in behind the words of the lanes below.
  JP2_DEVICE void refill() {
    u32 bits = ahead_ | __funnelshift_lc(0, ~0U, 8 * greater(length_ - 4 * next_, 0));  // ones past the end
    const u32 rotated = __shfl_sync(kAllLanes, bits, (lane_index() + tuning::kWarp - 1) % tuning::kWarp);
    const u32 before = lane_index() == 0 ? carried_ : rotated;
    carried_ = rotated;
    next_ += tuning::kWarp;
    fetch();

    const u32 stuffed = bytes_equal_ff(__funnelshift_r(before, bits, 24));
    const u32 count = 32 - count_ones(stuffed);
    bits = without_bits(bits, stuffed);
    ring_[(end_ / 32 + 1 + lane_index()) % kWords] = 0;
    const u32 sum = warp_running_sum(count);
    const u32 position = end_ + sum - count;
    end_ += last_lane_value(sum);
    __syncwarp();
    atomicOr(&ring_[position / 32 % kWords], bits << (position % 32));
    atomicOr(&ring_[(position / 32 + 1) % kWords], __funnelshift_l(bits, 0, position));
    __syncwarp();
  }

  u32* ring_;
  const u32* words_;
  i32 length_;
  i32 next_ = i32(lane_index());
  u32 ahead_ = 0;
  u32 carried_ = 0;  // in lane 0, the last word of the previous refill
  u32 end_ = 0;      // bits put in so far
};

}  // namespace jp2cuda::kernels
