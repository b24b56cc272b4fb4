// HT cleanup, second step: a warp reads a block's MagSgn stream and writes its coefficients.
//
// Once the row above is known, so is the number of bits that each quad of a row takes. Each lane takes a
// quad, and a running sum across the warp tells it where its bits start.
#pragma once

#include "kernels/clear.cuh"
#include "kernels/dequantize.cuh"
#include "kernels/ht/magsgn_ring.cuh"
#include "kernels/ht/quad.cuh"

namespace jp2cuda::kernels {

// For each quad of a row, the exponents of its two bottom samples, a byte each, between empty margins. One
// row is read while the next is written.
struct ExponentRows {
  static constexpr u32 kLength = 512 + 2;
  u16 entries[2 * kLength];
};

// A flag of a nibble in each byte, so that one instruction serves all four samples.
JP2_DEVICE u32 spread_to_bytes(u32 nibble) { return (nibble * 0x00204081) & 0x01010101; }

// Blocks come in three kinds, so that the usual ones carry no tests for what they do not have.
enum class HtKind { narrow, wide, general };

// Its codes are so short that all four of a quad fit in 64 bits, and it has no refinement passes and no ROI.
JP2_DEVICE bool is_usual(const HtJob& job) {
  return job.exponent_limit <= 16 && job.passes == 1 && job.roi_shift == 0;
}

template <HtKind kKind>
class SampleDecoder {
 public:
  JP2_DEVICE SampleDecoder(const HtJob& job, const BlockMemory& memory, u32* ring, ExponentRows& exponents)
      : job_(job),
        memory_(memory),
        ring_(ring, bytes_of(job, memory),
              greater(prefix_length(bytes_of(job, memory), job.cleanup_bytes), 0)),
        exponents_(exponents),
        scaled_step_(job.half_step * float(1U << job.cleanup_plane)),
        consumed_(8 * bytes_into_word(bytes_of(job, memory))) {}

  // Returns whether this lane saw nothing invalid.
  JP2_DEVICE bool run() {
    const u32 across = ceil_div<u32>(job_.area.width, 2);
    for (u32 i = lane_index(); i < across + 2; i += tuning::kWarp) {
      exponents_.entries[i] = exponents_.entries[ExponentRows::kLength + i] = 0;
    }
    const bool present = lane_index() < across;
    const u32 pitch = job_.quad_pitch();
    const u16* quads = quads_of(job_, memory_);
    u32 index = lane_index();
    u32 first_of_row = present ? quads[index] : 0;  // loaded a row early
    u32 offset = job_.area.offset + 2 * lane_index();
    u32 above = 1 + lane_index();
    u32 below = above + ExponentRows::kLength;
    JP2_NO_UNROLL
    for (i32 rows = job_.area.height; rows > 0; rows -= 2) {
      const Quad quad{first_of_row};
      if (rows > 2 && present) first_of_row = quads[index + pitch];
      decode_quad(quad, {index, offset, above, below, job_.area.width - 2 * i32(lane_index()), rows});
      JP2_NO_UNROLL
      for (u32 skip = tuning::kWarp; skip < across; skip += tuning::kWarp) {
        const i32 columns = job_.area.width - 2 * i32(skip + lane_index());
        decode_quad({columns > 0 ? quads[index + skip] : 0U},
                    {index + skip, offset + 2 * skip, above + skip, below + skip, columns, rows});
      }
      index += pitch;
      offset += 2 * job_.area.pitch;
      const u32 written = below;
      below = above;
      above = written;
    }
    return intact_ && consumed_ <= ring_.stream_end() + 8;
  }

 private:
  struct QuadSite {
    u32 index;   // among the block's quads
    u32 offset;  // among the coefficients
    u32 above;   // among the exponents
    u32 below;
    i32 columns;  // of the block, from the quad on; not above 0 for a lane that has no quad
    i32 rows;
  };

  // The whole warp calls this, for 32 quads of a row.
  JP2_DEVICE void decode_quad(Quad quad, const QuadSite& site) {
    __syncwarp();  // the row above is written, and the ring's last bits are read
    u16* const exponents = exponents_.entries;
    if (!__any_sync(kAllLanes, quad.bits != 0)) return clear_quad(site);
    u32 bound = site.columns > 0 ? exponent_bound(quad, exponents + site.above) : 0;
    if (bound > job_.exponent_limit) {
      intact_ = false;
      quad.bits = bound = 0;
    }
    const u32 counts = spread_to_bytes(quad.rho()) * bound - spread_to_bytes(quad.e_k());
    const u32 ends = counts * 0x01010101;
    const u32 sum = warp_running_sum(ends >> 24);
    const u32 position = consumed_ + sum - (ends >> 24);
    consumed_ += last_lane_value(sum);
    ring_.fill_to(consumed_);
    if (site.columns <= 0) return;

    u32 codes[4];
    read_codes(position, counts, ends, quad.e_1(), codes);
    exponents[site.below] = u16(exponent_of(codes[1]) | (exponent_of(codes[3]) << 8));
    store_quad(codes, quad, site);
  }

  // In lossy streams, a quarter of the rows have no significant sample.
  JP2_DEVICE void clear_quad(const QuadSite& site) {
    if (site.columns <= 0) return;
    exponents_.entries[site.below] = 0;
    const u32 none[4] = {};
    store_quad(none, Quad{0}, site);
  }

  JP2_DEVICE void store_quad(const u32 (&codes)[4], Quad quad, const QuadSite& site) const {
    if constexpr (kKind == HtKind::narrow) {
      const u32 rho = quad.rho() * 0x4001;  // with the right column's bits again in the high half
      store_pair(site.offset, reconstruct_pair(two_shorts(codes[0], codes[2]), rho), site.columns);
      if (site.rows == 1) return;
      return store_pair(site.offset + job_.area.pitch,
                        reconstruct_pair(two_shorts(codes[1], codes[3]), rho >> 1), site.columns);
    }
    const u32 refinement =
        kKind == HtKind::general && job_.passes > 1 ? refinements_of(job_, memory_)[site.index] : 0;
    u32 values[4];
    JP2_UNROLL
    for (u32 i = 0; i < 4; ++i) values[i] = reconstruct(codes[i], quad.rho() & (1U << i), refinement >> i);
    store_pair(site.offset, values[0], values[2], site.columns);
    if (site.rows > 1) store_pair(site.offset + job_.area.pitch, values[1], values[3], site.columns);
  }

  // The bound U on the exponents of a quad. `above` points at the quad over it.
  JP2_DEVICE static u32 exponent_bound(Quad quad, const u16* above) {
    const auto* bytes = reinterpret_cast<const u8*>(above);
    const u32 largest = greater(greater<u32>(bytes[-1], bytes[0]), greater<u32>(bytes[1], bytes[2]));
    const bool several = quad.rho() & (quad.rho() - 1);
    return quad.u() + greater(several ? largest : 0, 1U);
  }

  // One less than the exponent, but never below 0: an exponent of 0 or 1 has no effect on the row below.
  JP2_DEVICE static u32 exponent_of(u32 code) { return highest_bit(code | 1); }

  // A sample's code is 2 * (magnitude - 1) + sign. `counts` has the number of its bits that the stream holds,
  // and `ends` their running sums.
  JP2_DEVICE void read_codes(u32 position, u32 counts, u32 ends, u32 top_bits, u32 (&codes)[4]) const {
    const uint2 first = ring_.peek(position);
    const uint2 second = kKind == HtKind::general
                             ? ring_.peek(position + byte_of(ends, 1))
                             : uint2{u32(((u64(first.y) << 32) | first.x) >> byte_of(ends, 1)), 0};
    JP2_UNROLL
    for (u32 i = 0; i < 4; ++i) {
      const uint2 pair = i < 2 ? first : second;
      const u32 bits = i % 2 ? __funnelshift_r(pair.x, pair.y, counts >> (8 * (i - 1))) : pair.x;
      const u32 top = shifted<1>(i32(counts >> (8 * i)));
      codes[i] = (bits & (top - 1)) + ((top_bits >> i) & 1) * top;
    }
  }

  JP2_DEVICE u32 reconstruct(u32 code, bool significant, u32 refinement) const {
    if constexpr (kKind == HtKind::general) {
      const Dequantizer dequantize{job_.half_step, job_.roi_shift, is_narrow()};
      const u32 magnitude = significant ? (code >> 1) + 1 : 0;
      if (job_.passes == 1 || (significant && job_.passes == 2)) {
        return dequantize(magnitude, job_.cleanup_plane, code & 1);
      }
      return dequantize(2 * magnitude + (refinement & 1), job_.cleanup_plane - 1,
                        (significant ? code : refinement >> 4) & 1);
    }
    // What Dequantizer comes to here.
    const u32 doubled = significant ? (code | 1) + 2 : 0;
    if (job_.half_step != 0) return __float_as_uint(float(doubled) * scaled_step_) | (code << 31);
    const u32 magnitude = (doubled << job_.cleanup_plane) >> 1;
    return code & 1 ? 0 - magnitude : magnitude;
  }

  // The same for two narrow samples, each in its half of a word. Neither can carry into the other.
  JP2_DEVICE u32 reconstruct_pair(u32 codes, u32 significant) const {
    constexpr u32 kEach = 0x00010001;
    const u32 doubled = (codes & ~kEach) + 3 * (significant & kEach);
    const u32 magnitudes = ((doubled << job_.cleanup_plane) >> (job_.half_step == 0)) & (0x7FFF * kEach);
    return (magnitudes ^ ((codes & kEach) * 0xFFFF)) + (codes & kEach);
  }

  JP2_DEVICE bool is_narrow() const {
    return kKind == HtKind::narrow || (kKind == HtKind::general && job_.area.is_narrow);
  }

  JP2_DEVICE void store_pair(u32 offset, u32 left, u32 right, i32 columns) const {
    if (is_narrow()) return store_pair(offset, two_shorts(left, right), columns);
    u32* const to = memory_.coefficients + offset;
    if (is_one_access(columns)) {
      *reinterpret_cast<uint2*>(to) = {left, right};
      return;
    }
    to[0] = left;
    if (columns > 1) to[1] = right;
  }

  JP2_DEVICE void store_pair(u32 offset, u32 narrow_pair, i32 columns) const {
    u16* const to = reinterpret_cast<u16*>(memory_.coefficients) + offset;
    if (is_one_access(columns)) {
      *reinterpret_cast<u32*>(to) = narrow_pair;
      return;
    }
    to[0] = u16(narrow_pair);
    if (columns > 1) to[1] = u16(narrow_pair >> 16);
  }

  // Pitches are even, and the array starts on an even word.
  JP2_DEVICE bool is_one_access(i32 columns) const { return columns > 1 && job_.area.offset % 2 == 0; }

  const HtJob& job_;
  const BlockMemory& memory_;
  MagSgnRing ring_;
  ExponentRows& exponents_;
  float scaled_step_;
  u32 consumed_;  // the position in the ring
  bool intact_ = true;
};

static __global__ void __launch_bounds__(tuning::kHtSampleThreads, tuning::kHtSampleBlocksPerMultiprocessor)
    decode_ht_samples(const HtLaunch launch) {
  constexpr u32 kWarps = tuning::kHtSampleThreads / tuning::kWarp;
  __shared__ u32 rings[kWarps][MagSgnRing::kWords];
  __shared__ ExponentRows exponents[kWarps];
  const u32 warp = known_uniform(threadIdx.x / tuning::kWarp);
  const u32 index = blockIdx.x * kWarps + warp;
  if (index >= launch.count) {
    return clear_area(launch.clears, index - launch.count, launch.memory.coefficients);
  }

  u32* const ring = kept_in_register(rings[warp]);
  ExponentRows& rows = *kept_in_register(&exponents[warp]);
  const HtJob job = launch.jobs[index];
  const bool intact = !is_usual(job) ? SampleDecoder<HtKind::general>(job, launch.memory, ring, rows).run()
                      : job.area.is_narrow
                          ? SampleDecoder<HtKind::narrow>(job, launch.memory, ring, rows).run()
                          : SampleDecoder<HtKind::wide>(job, launch.memory, ring, rows).run();
  if (!intact) launch.memory.report_damage(job.owner);
}

}  // namespace jp2cuda::kernels
