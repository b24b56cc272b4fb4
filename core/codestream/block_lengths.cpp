#include "core/codestream/block_lengths.h"

#include "kernels/block_jobs.h"

namespace jp2cuda {
namespace {

u32 floor_log2(u32 value) { return std::bit_width(value) - 1; }

// T.800 Table B.4.
u32 read_pass_count(HeaderBits& in) {
  const auto code = u32(in.peek() >> 48);
  const auto take = [&in](u32 bits, u32 passes) {
    in.skip(bits);
    return passes;
  };
  if (code < 0x8000) return take(1, 1);
  if (code < 0xC000) return take(2, 2);
  if (code < 0xF000) return take(4, 3 + (code >> 12) % 4);
  if (code < 0xFF80) return take(9, 6 + (code >> 7) % 32);
  return take(16, 37 + code % 128);
}

// Reads the lengths of a block's passes from its current count up to `end`.
class LengthReader {
 public:
  LengthReader(HeaderBits& in, CodeBlock& block, u32 index, u32 end, std::vector<Piece>& pieces)
      : in_(in), block_(block), index_(index), end_(end), pieces_(pieces) {}

  void read_classic(u8 style) {
    constexpr u8 kSegmented = kernels::style::kBypass | kernels::style::kTerminateAll;
    while (block_.passes < end_) {
      u32 stop = style & kSegmented ? block_.passes + 1 : end_;
      while (stop < end_ && !kernels::opens_segment(style, stop)) ++stop;
      read_piece(stop);
    }
  }

  // Every third pass is a cleanup, and has a length of its own. The two after it share one.
  void read_ht() {
    while (block_.passes < end_) {
      read_piece(block_.passes % 3 == 0 ? block_.passes + 1
                                        : std::min(end_, round_up<u32>(block_.passes, 3)));
    }
  }

  // Until a length is not zero, the passes may be placeholders, and in a mixed tile-component they may be
  // classic.
  void read_undecided(bool mixed) {
    const u32 all_bits = width_for(end_);
    const u32 cleanup = (end_ - 1) / 3 * 3;
    u32 length = 0;
    u32 bits = 0;
    if (cleanup >= block_.passes) {
      bits = width_for(cleanup + 1);
      length = in_.bits(bits);
      // A classic block raises its length bits no further than it must, so then their top one would be set.
      if (mixed ? length >= 2 && block_.length_bits > 3 && length >> (bits - 1) == 0 : length != 0) {
        block_.coder = CodeBlock::Coder::ht;
        block_.passes = u8(cleanup);
        add_piece(cleanup + 1, length);
        return read_ht();
      }
    }
    length = u32(u64(length) << (all_bits - bits)) | in_.bits(all_bits - bits);
    if (length == 0) {
      block_.passes = u8(end_);
      return;
    }
    if (!mixed) fail(Code::invalid, "a packet header gives bytes to HT placeholder passes");
    block_.coder = CodeBlock::Coder::classic;
    add_piece(end_, length);
  }

 private:
  u32 width_for(u32 stop) const { return block_.length_bits + floor_log2(stop - block_.passes); }
  void read_piece(u32 stop) { add_piece(stop, in_.bits(width_for(stop))); }

  void add_piece(u32 stop, u32 length) {
    pieces_.emplace_back() = {nullptr, length, index_, kNoPiece, block_.passes, u8(stop - block_.passes)};
    block_.passes = u8(stop);
  }

  HeaderBits& in_;
  CodeBlock& block_;
  u32 index_;
  u32 end_;
  std::vector<Piece>& pieces_;
};

}  // namespace

void read_block_lengths(HeaderBits& in, u8 style, CodeBlock& block, u32 block_index,
                        std::vector<Piece>& pieces) {
  const u32 end = block.passes + read_pass_count(in);
  if (end > 255) fail(Code::invalid, "a packet header gives a code-block ", end, " passes");
  const u32 more_bits = std::countl_one(in.peek());
  if (block.length_bits + more_bits > 32) fail(Code::invalid, "a packet header has a length of over 32 bits");
  in.skip(more_bits + 1);
  block.length_bits += more_bits;
  if (!(style & kernels::style::kHt)) block.coder = CodeBlock::Coder::classic;
  LengthReader reader(in, block, block_index, end, pieces);
  switch (block.coder) {
    case CodeBlock::Coder::classic: return reader.read_classic(style);
    case CodeBlock::Coder::ht: return reader.read_ht();
    case CodeBlock::Coder::undecided: return reader.read_undecided(style & kernels::style::kMixed);
  }
}

}  // namespace jp2cuda
