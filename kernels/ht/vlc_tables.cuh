// The tables that decode CxtVLC and U-VLC codewords (T.814 7.3.5 and 7.3.6), built at compile time. Each
// entry has its fields where the decoder uses them, so that few instructions lie between one look-up and the
// next.
#pragma once

#include "kernels/ht/quad.cuh"
#include "kernels/ht/vlc_codes.h"

namespace jp2cuda::kernels {

// The fields of a decoded CxtVLC codeword.
namespace vlc_entry {
constexpr u32 kLength = 0xFF;
constexpr u32 kContextShift = 9;                  // so that a context is the byte offset of its table
constexpr u32 kNextContext = 7 << kContextShift;  // this quad's part in the context of the one to its right
constexpr u32 kFirstHasU = 1 << 12;               // u_off, once for each place in a pair
constexpr u32 kSecondHasU = 1 << 13;
constexpr u32 kPatternsShift = 16;  // of Quad::patterns
constexpr u32 kBottomShift = 30;    // of the bottom samples' significance, with the left one on top
}  // namespace vlc_entry

// Both U-VLC codewords of a pair, by their prefixes. The extension is never read: it only occurs with more
// bit-planes than are supported, and the u that it would extend is already refused by the second step.
struct alignas(8) UEntry {
  u32 bases;     // in bytes 1 and 3. Byte 0 is the length of it all, and byte 2 that of the prefixes
  u32 suffixes;  // their masks, in bytes 1 and 3. Byte 0 is the shift that takes the second to byte 3
};

template <u32 kUModes>
struct alignas(16) VlcTables {
  u32 quads[8][128];      // by context, and the next seven bits
  UEntry u[kUModes][64];  // by the two u_off, and the next six bits
};

// In the first row, two quads that both have u_off are coded jointly. A MEL symbol of 1 picks this mode.
constexpr u32 kBothHaveU = 3;
constexpr u32 kBothAboveTwo = 4;

using FirstRowTables = VlcTables<5>;
using LaterRowTables = VlcTables<4>;

namespace vlc_tables {

struct UPrefix {
  u32 base = 0;
  u32 length = 0;
  u32 suffix_length = 0;
};

constexpr UPrefix read_prefix(u32 bits) {
  return bits & 1   ? UPrefix{1, 1, 0}
         : bits & 2 ? UPrefix{2, 2, 0}
         : bits & 4 ? UPrefix{3, 3, 1}
                    : UPrefix{5, 3, 5};
}

constexpr UEntry u_entry(bool is_first_row, u32 mode, u32 bits) {
  const u32 bonus = mode == kBothAboveTwo ? 2 : 0;
  const UPrefix first = bonus || (mode & 1) ? read_prefix(bits) : UPrefix{};
  UPrefix second = bonus || (mode & 2) ? read_prefix(bits >> first.length) : UPrefix{};
  if (is_first_row && mode == kBothHaveU && first.base > 2) second = {1 + ((bits >> first.length) & 1), 1, 0};
  const u32 prefixes = first.length + second.length;
  const auto mask = [](const UPrefix& prefix) { return (1U << prefix.suffix_length) - 1; };
  return {(prefixes + first.suffix_length + second.suffix_length) | (first.base + bonus) << 8 |
              prefixes << 16 | (second.base + bonus) << 24,
          (24 - first.suffix_length) | mask(first) << 8 | mask(second) << 24};
}

// A later row's context has its bits in reverse, since the row above is kept with its left end on top.
template <class Tables, std::size_t kCodes>
constexpr Tables build(const VlcCode (&codes)[kCodes], bool is_first_row) {
  using namespace vlc_entry;
  Tables tables{};
  for (const VlcCode& code : codes) {
    const u32 rho = code.rho;
    const u32 context =
        is_first_row ? code.context : (code.context & 2) | code.context >> 2 | (code.context & 1) << 2;
    const u32 next = is_first_row ? (rho >> 1) | (rho & 1) : rho & 12 ? 2 : 0;
    for (u32 bits = code.codeword; bits < 128; bits += 1U << code.length) {
      tables.quads[context][bits] =
          code.length | next << kContextShift | (code.u_off ? kFirstHasU | kSecondHasU : 0) |
          Quad::patterns(rho, code.e_k, code.e_1) << kPatternsShift | ((rho & 2) | rho >> 3) << kBottomShift;
    }
  }
  for (u32 mode = 0; mode < sizeof(tables.u) / sizeof(tables.u[0]); ++mode) {
    for (u32 bits = 0; bits < 64; ++bits) tables.u[mode][bits] = u_entry(is_first_row, mode, bits);
  }
  return tables;
}

}  // namespace vlc_tables

static __device__ const FirstRowTables kFirstRowTables =
    vlc_tables::build<FirstRowTables>(kFirstRowCodes, true);
static __device__ const LaterRowTables kLaterRowTables =
    vlc_tables::build<LaterRowTables>(kLaterRowCodes, false);

}  // namespace jp2cuda::kernels
