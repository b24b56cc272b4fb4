// HT cleanup, second step: a warp reads a block's MagSgn stream and writes its coefficients.
//
// Once the row above is known, so is the number of bits that each quad of a row takes. Each lane takes a
// quad, and a running sum across the warp tells it where its bits start.
#pragma once

#include "kernels/dequantize.cuh"
#include "kernels/ht/quad.cuh"

namespace jp2cuda::kernels {

// The MagSgn stream with its stuffing removed, in a ring in shared memory where any lane can read any bit.
// The whole warp calls everything but peek().
class MagSgnRing {
 public:
  // Room for the most that 32 quads can take, 124 words, and for what a refill adds and clears.
  static constexpr u32 kWords = 256;

  JP2_DEVICE MagSgnRing(u32* ring, const u32* words, i32 length)
      : ring_(ring), words_(words), length_(length) {
    if (lane_index() == 0) ring_[0] = 0;
    ahead_ = fetch(next_);
  }

  JP2_DEVICE void fill_to(u32 position) {
    while (end_ < position) refill();
  }

  JP2_DEVICE u32 peek(u32 position) const {
    return __funnelshift_r(ring_[position / 32 % kWords], ring_[(position / 32 + 1) % kWords], position);
  }

 private:
  // Past its end, the stream is all ones.
  JP2_DEVICE u32 fetch(i32 index) const {
    const i32 left = length_ - 4 * index;
    if (left <= 0) return ~0U;
    return left >= 4 ? words_[index] : words_[index] | (~0U << (8 * left));
  }

  // Each lane unstuffs one word, and ORs it in behind the words of the lanes below.
  JP2_DEVICE void refill() {
    u32 bits = ahead_;
    const u32 rotated = __shfl_sync(kAllLanes, bits, (lane_index() + tuning::kWarp - 1) % tuning::kWarp);
    const u32 before = lane_index() == 0 ? carried_ : rotated;
    carried_ = rotated;
    next_ += tuning::kWarp;
    ahead_ = fetch(next_);

    u32 count = 32;
    for (u32 stuffed = bytes_equal_ff(__funnelshift_r(before, bits, 24)); stuffed; --count) {
      const int bit = highest_bit(stuffed);
      stuffed ^= 1U << bit;
      bits = low_bits(bits, bit) | ((bits >> bit >> 1) << bit);
    }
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
  u32 ahead_;
  u32 carried_ = 0;  // in lane 0, the last word of the previous refill
  u32 end_ = 0;      // bits put in so far
};

// For each quad of a row, the exponents of its two bottom samples, a byte each, between empty margins.
// One row is read while the next is written.
struct ExponentRows {
  static constexpr u32 kLength = 512 + 2;
  u16 rows[2][kLength];
};

// The bound U on the exponents of a quad. `above` points at the quad over it.
JP2_DEVICE u32 exponent_bound(Quad quad, const u16* above) {
  const u32 largest =
      greater(greater<u32>(above[-1] >> 8, above[0] & 0xFF), greater<u32>(above[0] >> 8, above[1] & 0xFF));
  const bool several = quad.rho() & (quad.rho() - 1);
  return quad.u() + (several ? greater(largest, 2U) - 1 : 1);
}

// Reads each sample's code, 2 * (magnitude - 1) + sign.
JP2_DEVICE void read_codes(const MagSgnRing& ring, u32 position, Quad quad, u32 bound, u32 (&codes)[4]) {
  JP2_UNROLL
  for (u32 i = 0; i < 4; ++i) {
    const u32 count = (quad.rho() >> i) & 1 ? bound - ((quad.e_k() >> i) & 1) : 0;
    codes[i] = low_bits(ring.peek(position), count) | (((quad.e_1() >> i) & 1) << count);
    position += count;
  }
}

JP2_DEVICE u32 exponent_of(u32 code, bool significant) { return significant ? 32 - __clz(i32(code | 1)) : 0; }

template <bool kRefined>
JP2_DEVICE u32 reconstruct(const HtJob& job, const Dequantizer& dequantize, u32 code, bool significant,
                           u32 refinement) {
  const u32 magnitude = significant ? (code >> 1) + 1 : 0;
  if (!kRefined || (significant && job.passes == 2))
    return dequantize(magnitude, job.cleanup_plane, code & 1);
  return dequantize(2 * magnitude + (refinement & 1), job.cleanup_plane - 1,
                    (significant ? code : refinement >> 4) & 1);
}

JP2_DEVICE void store_pair(u32* to, u32 left, u32 right, bool both) {
  if (both && aligned_for<uint2>(to)) {
    *reinterpret_cast<uint2*>(to) = {left, right};
    return;
  }
  to[0] = left;
  if (both) to[1] = right;
}

// Returns whether this lane saw nothing invalid. Without kGeneral there are no refinement passes and no ROI.
template <bool kGeneral>
JP2_DEVICE bool decode_block_samples(const HtJob& job, const BlockMemory& memory, u32* ring_words,
                                     ExponentRows& exponents) {
  const i32 length = greater(prefix_length(bytes_of(job, memory), job.cleanup_bytes), 0);
  MagSgnRing ring(ring_words, memory.data + job.data, length);
  const Dequantizer dequantize{job.half_step, kGeneral ? job.roi_shift : 0U};
  const u32 across = ceil_div<u32>(job.area.width, 2);
  const u32 pitch = job.quad_pitch();
  const u16* quads = quads_of(job, memory);
  for (u32 i = lane_index(); i < across + 2; i += tuning::kWarp)
    exponents.rows[0][i] = exponents.rows[1][i] = 0;

  bool intact = true;
  u32 consumed = 0;
  u32 first_of_row = lane_index() < across ? quads[lane_index()] : 0;  // loaded a row early
  for (u32 row = 0; row < job.quad_rows(); ++row) {
    __syncwarp();
    Quad quad{first_of_row};
    if (row + 1 < job.quad_rows() && lane_index() < across)
      first_of_row = quads[(row + 1) * pitch + lane_index()];
    JP2_NO_UNROLL
    for (u32 first = 0; first < across; first += tuning::kWarp) {
      const u32 x = first + lane_index();
      const bool present = x < across;
      if (first > 0) quad.bits = present ? quads[row * pitch + x] : 0;
      u32 bound = present ? exponent_bound(quad, &exponents.rows[row % 2][x + 1]) : 0;
      if (bound > job.exponent_limit) {
        intact = false;
        quad.bits = bound = 0;
      }
      const u32 count = __popc(quad.rho()) * bound - __popc(quad.e_k());
      const u32 sum = warp_running_sum(count);
      const u32 position = consumed + sum - count;
      consumed += last_lane_value(sum);
      ring.fill_to(consumed);

      u32 values[4];
      read_codes(ring, position, quad, bound, values);
      if (first + tuning::kWarp < across) __syncwarp();  // the next refill must not overtake these reads
      if (!present) continue;
      exponents.rows[1 - row % 2][x + 1] =
          u16(exponent_of(values[1], quad.rho() & 2) | (exponent_of(values[3], quad.rho() & 8) << 8));
      const bool refined = kGeneral && job.passes > 1;
      const u32 refinement = refined ? refinements_of(job, memory)[row * pitch + x] : 0;
      JP2_UNROLL
      for (u32 i = 0; i < 4; ++i) {
        const bool significant = (quad.rho() >> i) & 1;
        values[i] = refined ? reconstruct<true>(job, dequantize, values[i], significant, refinement >> i)
                            : reconstruct<false>(job, dequantize, values[i], significant, 0);
      }
      u32* out = memory.coefficients + (job.area.offset + 2 * row * job.area.pitch + 2 * x);
      const bool both = 2 * x + 1 < job.area.width;
      store_pair(out, values[0], values[2], both);
      if (2 * row + 1 < job.area.height) store_pair(out + job.area.pitch, values[1], values[3], both);
    }
  }
  return intact && consumed <= 8 * u32(length + 1);
}

static __global__ void __launch_bounds__(tuning::kHtSampleThreads) decode_ht_samples(const HtLaunch launch) {
  constexpr u32 kWarps = tuning::kHtSampleThreads / tuning::kWarp;
  __shared__ u32 rings[kWarps][MagSgnRing::kWords];
  __shared__ ExponentRows exponents[kWarps];
  const u32 warp = threadIdx.x / tuning::kWarp;
  const u32 index = blockIdx.x * kWarps + warp;
  if (index >= launch.count) return;

  const HtJob job = launch.jobs[index];
  const bool intact = job.passes > 1 || job.roi_shift
                          ? decode_block_samples<true>(job, launch.memory, rings[warp], exponents[warp])
                          : decode_block_samples<false>(job, launch.memory, rings[warp], exponents[warp]);
  if (!intact) launch.memory.report_damage(job.area);
}

}  // namespace jp2cuda::kernels
