// The MQ arithmetic decoder (T.800 Annex C), and the raw bits that bypass it.
#pragma once

#include "kernels/block_jobs.h"
#include "kernels/classic/tables.cuh"

namespace jp2cuda::kernels {

// Whether a warp's lanes have a code-block each, and so are short of issue slots, or one is alone and waits
// for its own results.
enum class Lanes { shared, solo };

// One lane's decoder. The code register is 64 bits wide: its top 16 are the standard's C-high, and up to 48
// more wait below them. A decision never asks for bytes, so it has no branch: the caller sees to them, with
// top_up() and has_spare().
class MqDecoder {
 public:
  // The most spare bits that a decision uses up. It needs none itself, but the next one must not find a debt.
  static constexpr int kMaxShift = 15;
  static constexpr int kMaxShiftBeforeSign = kMaxShift + 2 * 2;  // in a run, with two uniform decisions

  JP2_DEVICE explicit MqDecoder(const u32* states) : states_(states) {}

  // T.800 Table D.7.
  JP2_DEVICE u32 first_entry(u32 label) const {
    return states_[state_index(label == 0 ? 4 : label == kRunContext ? 3 : 0, 0)];
  }

  // INITDEC (T.800 C.3.5), of which the first top_up() does the rest.
  JP2_DEVICE void open_segment(const u8* input, CodewordSegment segment, bool raw) {
    words_ = reinterpret_cast<const u32*>(input);
    at_ = segment.offset;
    end_ = segment.offset + segment.length;
    even_word_ = words_[(at_ + 4) / 8 * 2];
    odd_word_ = words_[at_ / 8 * 2 + 1];
    after_ff_ = 0;
    code_ = 0;
    spare_ = raw ? -16 : -15;  // the arithmetic code starts one bit below the top
    interval_ = 0x80000000;
  }

  // Takes the bytes that there is room for, which are nearly always enough for a patch.
  JP2_DEVICE void top_up() {
    while (spare_ <= kSpareBits - 8) take_bytes();
  }

  JP2_DEVICE bool has_spare(int bits) const { return spare_ >= bits; }
  JP2_DEVICE int spare() const { return spare_; }

  // It takes bytes up to eight ahead of its decisions.
  JP2_DEVICE bool has_taken_every_byte() const { return at_ == end_; }

  // DECODE (T.800 C.3.2), from `entry` of ClassicTables::states. If the context adapts, `state` gets its next
  // entry. An entry of 0 changes nothing. The decision is XORed with kMpsBit of `flip`.
  template <Lanes kLanes>
  JP2_DEVICE bool decode(u32 entry, u32& state, u32 flip) {
    const auto [is_lps, adapts] = subdivide<kLanes>(entry << 16);
    const u32 outcome = opaque(is_lps ? kAfterLps : kAfterMps);
    if constexpr (kLanes == Lanes::solo) {
      // Both successors are on their way while the decision is made.
      const u32 after_lps = opaque(entry_by_byte(states_, entry, kAfterLps));
      const u32 after_mps = opaque(entry_by_byte(states_, entry, kAfterMps));
      state = is_lps ? after_lps : adapts ? after_mps : entry;
    } else {
      const u32& next = entry_by_byte(states_, entry, outcome);
      if (adapts) state = next;
    }
    return !((entry ^ outcome ^ flip) & kAfterMps);
  }

  JP2_DEVICE bool decode(u32& state) { return decode<Lanes::shared>(state, state, 0); }

  // High bits first.
  template <int kBits>
  JP2_DEVICE u32 decode_uniform() {
    u32 value = 0;
    JP2_UNROLL
    for (int i = 0; i < kBits; ++i) value = 2 * value + subdivide<Lanes::shared>(kUniformQe << 16).is_lps;
    return value;
  }

  JP2_DEVICE bool raw_bit() {
    const bool bit = code_ >> 63;
    code_ <<= 1;
    --spare_;
    return bit;
  }

 private:
  static constexpr int kSpareBits = 48;
  static constexpr u32 kAfterLps = 4U << 16;  // for entry_by_byte
  static constexpr u32 kAfterMps = 4U << 24;
  static_assert(kAfterMps == 1U << kMpsBit);

  struct Subinterval {
    bool is_lps;
    bool was_renormalized;
  };

  // Takes the part of the interval that the code lies in.
  template <Lanes kLanes>
  JP2_DEVICE Subinterval subdivide(u32 qe) {
    const u32 upper = interval_ - qe;
    const u32 high = u32(code_ >> 32);
    const bool in_lower = high < qe;
    const u32 interval = in_lower ? qe : upper;
    // Counting zeros takes long, so a solo starts on Qe's at once. The upper part has at most two.
    const int zeros = leading_zeros(kLanes == Lanes::solo ? qe : interval);
    const int upper_zeros = i32(__funnelshift_rc(2, 0, upper >> 30));
    const int shift = kLanes == Lanes::solo && !in_lower ? upper_zeros : zeros;
    interval_ = interval << shift;
    code_ = (u64(__funnelshift_l(u32(code_), lesser(high, high - qe), shift)) << 32) | (u32(code_) << shift);
    spare_ -= shift;
    return {in_lower != (upper < qe), i32(interval) >= 0};
  }

  // BYTEIN (T.800 C.3.4), for up to four bytes, and no further than a 0xFF. The byte after that brings seven
  // bits, and its top bit is a carry into the 0xFF. One above 0x8F is a marker: from there on the decoder is
  // fed ones. The bytes past the segment's end read as 0xFF, and so as a marker (D.4.1).
  JP2_DEVICE void take_bytes() {
    u32 bytes = __byte_perm(even_word_, odd_word_, 0x0123 + 0x1111 * (at_ % 8));  // the first at the top
    u32 width = lesser(u32(kSpareBits - spare_) & ~7U, 32U);
    u32 bits = __funnelshift_lc(bytes, 0, width);
    u32 next = at_ + width / 8;
    if ((after_ff_ | bytes_equal_ff(bits)) || next > end_) {
      if (end_ - at_ < 4) bytes |= ~0U >> (8 * (end_ - at_));
      if (after_ff_ && bytes >> 24 > 0x8F) {
        next = end_ = at_;
        bits = __funnelshift_lc(~0U, 0, width);
      } else {
        width = lesser(width, u32(leading_zeros(bytes_equal_ff(bytes) | 1)) / 8 * 8 + 8);
        bits = __funnelshift_lc(bytes, 0, width);
        next = lesser(at_ + width / 8, end_);
        width -= after_ff_;
        after_ff_ = (bits & 0xFF) == 0xFF;
      }
    }
    spare_ += i32(width);
    code_ += u64(bits) << (kSpareBits - spare_);
    if (next & ~at_ & 4) even_word_ = words_[next / 4 + 1];
    if (at_ & ~next & 4) odd_word_ = words_[next / 4 + 1];
    at_ = next;
  }

  const u32* states_;
  u64 code_ = 0;
  u32 interval_ = 0;  // the standard's A, in the high half
  int spare_ = 0;     // valid bits below C-high

  // Words are read at aligned addresses, and one ahead, to hide the wait. They take turns, since a move from
  // one register to the other would wait after all.
  const u32* words_ = nullptr;
  u32 at_ = 0;  // in bytes
  u32 end_ = 0;
  u32 even_word_ = 0;
  u32 odd_word_ = 0;
  u32 after_ff_ = 0;
};

}  // namespace jp2cuda::kernels
