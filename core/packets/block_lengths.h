// The passes and lengths that a packet header gives a code-block that it includes (T.800 B.10.6 and B.10.7,
// and T.814 B.3).
#pragma once

#include <array>

#include "core/layout/table.h"
#include "core/packets/code_block.h"
#include "core/packets/header_bits.h"
#include "kernels/block_jobs.h"

namespace jp2cuda {

// T.800 Table B.4, by the next nine bits. A table has no branch to mispredict.
struct PassCountCode {
  u8 passes;
  u8 bits;
};

constexpr u32 kLongPassCount = 37;  // seven more bits follow

constexpr std::array<PassCountCode, 512> kPassCountCodes = [] {
  std::array<PassCountCode, 512> codes{};
  for (u32 bits = 0; bits < codes.size(); ++bits) {
    codes[bits] = bits < 0x100   ? PassCountCode{1, 1}
                  : bits < 0x180 ? PassCountCode{2, 2}
                  : bits < 0x1E0 ? PassCountCode{u8(3 + (bits >> 5) % 4), 4}
                                 : PassCountCode{u8(6 + bits % 32), 9};
  }
  return codes;
}();

// The end of a list of contributions, in a table whose size is the room for them. It is meant to be a local
// variable, like HeaderBits.
class ContributionCursor {
 public:
  ContributionCursor(Table<Contribution>& table, std::size_t used)
      : table_(&table), next_(table.data() + used), end_(table.data() + table.size()) {}

  std::size_t used() const { return next_ - table_->data(); }

  [[gnu::always_inline]] Contribution& add() {
    if (next_ == end_) [[unlikely]] {
      next_ = grow(*table_);
      end_ = table_->data() + table_->size();
    }
    return *next_++;
  }

 private:
  [[gnu::noinline]] static Contribution* grow(Table<Contribution>& table) {
    constexpr std::size_t kMinRoom = 16;
    const std::size_t used = table.size();
    table.resize(std::max(2 * used, kMinRoom));
    return &table[used];
  }

  Table<Contribution>* table_;
  Contribution* next_;
  Contribution* end_;
};

// It appends contributions that have no data yet. All of it is inlined in the loop over a precinct's blocks.
class LengthReader {
 public:
  // `before` is a constant for a block that is new, which leaves little of this code.
  LengthReader(HeaderBits& in, const CodeBlock& before, u32 block_index, ContributionCursor& contributions)
      : in_(in),
        passes_(before.passes),
        lblock_(before.lblock),
        coder_(before.coder),
        block_index_(block_index),
        contributions_(contributions) {}

  [[gnu::always_inline]] void read(u8 style, CodeBlock& after) {
    end_ = passes_ + read_pass_count();
    if (end_ > 255) in_.reject("gives a code-block over 255 passes");
    read_lblock_increment();
    if (!(style & kernels::style::kHt)) coder_ = CodeBlock::Coder::classic;
    if (coder_ == CodeBlock::Coder::classic) {
      read_classic(style);
    } else {
      if (coder_ == CodeBlock::Coder::undecided) read_undecided(style & kernels::style::kMixed);
      read_ht();
    }
    after.passes = u8(end_);
    after.lblock = u8(lblock_);
    after.coder = coder_;
  }

 private:
  [[gnu::always_inline]] u32 read_pass_count() {
    const PassCountCode code = kPassCountCodes[in_.peek(9) >> 55];
    in_.skip(code.bits);
    return code.passes == kLongPassCount ? kLongPassCount + in_.bits(7) : code.passes;
  }

  // T.800 B.10.7.1.
  [[gnu::always_inline]] void read_lblock_increment() {
    const u32 increment = std::countl_zero(~in_.peek(30) | 1);
    if (lblock_ + increment > 32) in_.reject("has a length of over 32 bits");
    in_.skip(increment + 1);
    lblock_ += increment;
  }

  // T.800 B.10.7.2: a length for each codeword segment.
  [[gnu::always_inline]] void read_classic(u8 style) {
    if (!(style & kernels::style::kSegmented)) return add(end_, in_.bits(length_width(end_)));
    while (passes_ < end_) {
      u32 stop = passes_ + 1;
      while (stop < end_ && !kernels::opens_segment(style, stop)) ++stop;
      add(stop, in_.bits(length_width(stop)));
    }
  }

  // Every third pass is a cleanup, and has a length of its own. The two after it share one.
  [[gnu::always_inline]] void read_ht() {
    while (passes_ < end_) {
      const u32 stop = passes_ % 3 == 0 ? passes_ + 1 : std::min(end_, round_up<u32>(passes_, 3));
      add(stop, in_.bits(length_width(stop)));
    }
  }

  // Until a length is not zero, the passes may be placeholders, and in a mixed tile-component they may be
  // classic. It reads all the passes, or else those up to the first HT cleanup.
  [[gnu::always_inline]] void read_undecided(bool mixed) {
    const u32 cleanup = (end_ - 1) / 3 * 3;
    u32 length = 0;
    u32 bits = 0;
    if (cleanup >= passes_) {
      bits = length_width(cleanup + 1);
      length = in_.bits(bits);
      // A classic block raises Lblock no further than it must, so then the top bit would be set.
      if (mixed ? length >= 2 && lblock_ > 3 && length >> (bits - 1) == 0 : length != 0) {
        coder_ = CodeBlock::Coder::ht;
        passes_ = cleanup;
        return add(cleanup + 1, length);
      }
    }
    const u32 more_bits = length_width(end_) - bits;
    length = u32(u64(length) << more_bits) | in_.bits(more_bits);
    if (length == 0) {
      passes_ = end_;
      return;
    }
    if (!mixed) in_.reject("gives bytes to HT placeholder passes");
    coder_ = CodeBlock::Coder::classic;
    add(end_, length);
  }

  // Of the length of the block's next passes, up to `stop`.
  u32 length_width(u32 stop) const { return lblock_ + std::bit_width((stop - passes_) | 1) - 1; }

  [[gnu::always_inline]] void add(u32 stop, u32 length) {
    Contribution& added = contributions_.add();
    added.length = length;
    added.block = block_index_;
    added.first_pass = u8(passes_);
    added.passes = u8(stop - passes_);
    passes_ = stop;
  }

  HeaderBits& in_;
  u32 passes_;
  u32 lblock_;
  CodeBlock::Coder coder_;
  u32 block_index_;
  u32 end_ = 0;  // the block's passes, with this packet's
  ContributionCursor& contributions_;
};

}  // namespace jp2cuda
