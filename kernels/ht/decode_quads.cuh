// HT cleanup, first step: a thread decodes the MEL and VLC streams of a block into its quads.
//
// These two streams are serial, but short, and they do not depend on the magnitudes. The lanes of a warp
// would take every side of a branch, so a pair of quads has none: before each group of them, VLC is unstuffed
// and MEL's runs are turned into bits.
#pragma once

#include <type_traits>

#include "kernels/ht/bit_readers.cuh"
#include "kernels/ht/vlc_tables.cuh"

namespace jp2cuda::kernels {

class QuadDecoder {
 public:
  // A row is taken in groups of eight quads, which fill one 16-byte store.
  static constexpr u32 kGroupQuads = 8;
  static constexpr u32 kMaxGroups = 1024 / (2 * kGroupQuads);
  static constexpr u32 kAbovePitch = tuning::kHtQuadThreads;

  JP2_DEVICE QuadDecoder(u16* above, u32* ring, const u8* segment, i32 prefix, i32 length)
      : above_(above), mel_(segment, prefix, length), vlc_(ring, segment, prefix, length - 1, 0x0F) {
    vlc_.skip(4);
  }

  template <class Tables>
  JP2_DEVICE void decode_row(const Tables& tables, i32 quads, uint4* out) {
    left_ = 0;
    u32 above_left = 0;
    JP2_NO_UNROLL
    for (u16* above = above_; quads > 0; quads -= kGroupQuads, above += kAbovePitch) {
      // Bit 16 - i is the significance of the sample above this group's column i.
      u32 neighbours = 0;
      if (!kIsFirstRow<Tables>) {
        const u32 right = quads > i32(kGroupQuads) ? above[kAbovePitch] : 0;
        neighbours = (above_left << 17) | (u32(*above) << 1) | (right >> 15);
        above_left = *above & 1;
      }
      *out++ = decode_group(tables, neighbours | (neighbours << 1), quads);
      *above = u16(bottom_);
    }
  }

 private:
  template <class Tables>
  static constexpr bool kIsFirstRow = std::is_same_v<Tables, FirstRowTables>;

  // Bit 17 - 2 * i of `corners` tells if either sample at the top left corner of quad i is significant.
  template <class Tables>
  JP2_DEVICE uint4 decode_group(const Tables& tables, u32 corners, i32 quads) {
    constexpr u32 kMaxSymbols = kGroupQuads + (kIsFirstRow<Tables> ? kGroupQuads / 2 : 0);
    constexpr u32 kAboveBits = 5 << vlc_entry::kContextShift;
    constexpr u32 kMaxVlcBits = 15 * kGroupQuads;
    vlc_.fill(kMaxVlcBits);
    symbols_ = low_bits(mel_.peek(kMaxSymbols), kMaxSymbols) | (1U << kMaxSymbols);
    const auto above = [&](u32 quad) {
      return (corners << (2 * quad) >> (15 - vlc_entry::kContextShift)) & kAboveBits;
    };
    u32 pairs[kGroupQuads / 2];
    u32 bits = vlc_.peek();
    JP2_UNROLL
    for (u32 quad = 0; quad < kGroupQuads; quad += 2) {
      const u32 more_bits = vlc_.peek(32);  // so that the next pair need not wait for the ring
      const u32 first = decode_codeword(tables, above(quad), bits, quad == 0 || i32(quad) < quads);
      const u32 later_bits = __funnelshift_r(bits, 0, first);
      const u32 second = decode_codeword(tables, above(quad + 1), later_bits, i32(quad) + 1 < quads);
      const Pair pair = finish_pair(tables, first, second, __funnelshift_r(later_bits, 0, second));
      pairs[quad / 2] = pair.quads;
      vlc_.skip(pair.length);
      bits = __funnelshift_r(bits, more_bits, pair.length);
      bottom_ = (bottom_ << 4) | __funnelshift_l(second, first >> vlc_entry::kBottomShift, 2);
    }
    mel_.skip(kMaxSymbols - highest_bit(symbols_));
    return {pairs[0], pairs[1], pairs[2], pairs[3]};
  }

  // In context 0 a MEL symbol tells whether there is a codeword at all.
  template <class Tables>
  JP2_DEVICE u32 decode_codeword(const Tables& tables, u32 above, u32 bits, bool is_in_block) {
    const u32 context = above | (left_ & vlc_entry::kNextContext);
    const u32 entry = *reinterpret_cast<const u32*>(reinterpret_cast<const u8*>(tables.quads) +
                                                    (context + (bits & 127) * 4));
    left_ = is_in_block && (context | (symbols_ & 1)) ? entry : 0;
    if (is_in_block && context == 0) symbols_ >>= 1;
    return left_;
  }

  struct Pair {
    u32 quads;   // two of Quad
    u32 length;  // in VLC
  };

  // Reads both values of u.
  template <class Tables>
  JP2_DEVICE Pair finish_pair(const Tables& tables, u32 first, u32 second, u32 bits) {
    using namespace vlc_entry;
    u32 mode = ((first & kFirstHasU) | (second & kSecondHasU)) / kFirstHasU;
    if (kIsFirstRow<Tables> && mode == kBothHaveU) {
      if (symbols_ & 1) mode = kBothAboveTwo;
      symbols_ >>= 1;
    }
    const UEntry u = tables.u[mode][bits & 63];
    const u32 suffixes = __funnelshift_r(bits, 0, u.bases >> 16);
    const u32 in_place = __byte_perm(suffixes, __funnelshift_l(0, suffixes, u.suffixes), 0x7000);
    return {__byte_perm(__byte_perm(first, second, 0x0602), (in_place & u.suffixes) + u.bases, 0x7250),
            (first + second + u.bases) & kLength};
  }

  u16* above_;  // this thread's column of a shared array: the previous row's significance, a word a group
  MelDecoder mel_;
  BackwardReader vlc_;
  u32 symbols_ = 0;  // the MEL symbols that the group has yet to take, under a one
  u32 left_ = 0;     // the entry of the last quad
  u32 bottom_ = 0;   // the significance of the last bottom samples, with the latest lowest
};

static __global__ void __launch_bounds__(tuning::kHtQuadThreads) decode_ht_quads(const HtLaunch launch) {
  __shared__ LaterRowTables shared_tables;
  __shared__ u16 all_above[QuadDecoder::kMaxGroups * QuadDecoder::kAbovePitch];
  __shared__ BackwardReader::Ring rings;
  load_shared(shared_tables, kLaterRowTables);
  const LaterRowTables& tables = *kept_in_register(&shared_tables);
  u16* const above = kept_in_register(all_above + threadIdx.x);
  u32* const ring = kept_in_register(rings + threadIdx.x);
  if (job_of_lane(launch) >= launch.count) return;

  const HtJob job = launch.jobs[job_of_lane(launch)];
  auto* out = reinterpret_cast<uint4*>(quads_of(job, launch.memory));
  const i32 prefix = prefix_length(bytes_of(job, launch.memory), job.cleanup_bytes);
  if (prefix < 0) {
    launch.memory.report_damage(job.owner);
    for (u32 i = 0; i < job.quad_units(); ++i) out[i] = {};
    return;
  }

  QuadDecoder decoder(above, ring, bytes_of(job, launch.memory), prefix, job.cleanup_bytes);
  const i32 quads = ceil_div<i32>(job.area.width, 2);
  const u32 groups = job.quad_pitch() / QuadDecoder::kGroupQuads;
  decoder.decode_row(kFirstRowTables, quads, out);
  for (u32 row = 1; row < job.quad_rows(); ++row) decoder.decode_row(tables, quads, out + row * groups);
}

}  // namespace jp2cuda::kernels
