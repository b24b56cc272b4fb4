// What a packet header says about one code-block that it includes (T.800 B.10.6 and B.10.7, and T.814).
#pragma once

#include <vector>

#include "core/codestream/header_bits.h"

namespace jp2cuda {

constexpr u32 kNoPiece = ~0U;

// Some consecutive passes of a block, within one packet and one codeword segment.
struct Piece {
  const u8* data;
  u32 length;
  u32 block;
  u32 next;  // of the same block
  u8 first_pass;
  u8 passes;
};

struct CodeBlock {
  enum class Coder : u8 { undecided, classic, ht };

  u32 first_piece = kNoPiece;
  u32 last_piece = kNoPiece;
  u8 passes = 0;  // signalled so far, whether or not their pieces were kept
  u8 zero_planes = 0;
  u8 length_bits = 3;
  Coder coder = Coder::undecided;
};

// Reads the number of new passes and their lengths, and appends pieces that have no data yet. The pieces of
// an HT block are each a cleanup pass alone, or refinement passes; placeholders have none.
void read_block_lengths(HeaderBits& in, u8 style, CodeBlock& block, u32 block_index,
                        std::vector<Piece>& pieces);

}  // namespace jp2cuda
