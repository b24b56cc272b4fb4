// Where on the device the block decoders will find their codeword segments.
//
// A codestream that is wanted whole goes up as it is. Its segments are read in place, except that the GPU
// first joins those that lie in several packets. Of any other, the host gathers the contributions that are
// wanted, and joins them on the way.
#pragma once

#include <algorithm>
#include <memory>
#include <span>

#include "core/layout/table.h"
#include "core/packets/code_block.h"
#include "jp2cuda/image.h"
#include "kernels/block_jobs.h"

namespace jp2cuda {

// Host bytes, and their place among those that are uploaded with them.
struct InputRun {
  Bytes bytes;
  u64 offset;
};

class BlockInput {
 public:
  // An offset with this bit counts from the first gathered or joined byte. Any other counts from the
  // codestream's.
  static constexpr u32 kMoved = 1U << 31;

  explicit BlockInput(TableMemory* memory) : gathered_(memory), joins_(memory) {}

  // For a codestream that goes up as it is.
  void read_in_place(const u8* codestream) { codestream_ = codestream; }

  // Keeps a tile-part's bytes until they have been gathered.
  void hold(const std::shared_ptr<const void>& owner) {
    if (owner && (owners_.empty() || owners_.back() != owner)) owners_.push_back(owner);
  }

  kernels::CodewordSegment add(const Contribution& only) {
    if (codestream_) return {u32(only.data - codestream_), only.length};
    const kernels::CodewordSegment segment{kMoved | u32(moved_bytes_), only.length};
    gather(only);
    return segment;
  }

  kernels::CodewordSegment add(std::span<const Contribution* const> contributions) {
    const Contribution& first = *contributions.front();
    const Contribution& last = *contributions.back();
    u64 length = 0;
    for (const Contribution* contribution : contributions) length += contribution->length;
    if (codestream_ && first.data + length == last.data + last.length && lie_in_order(contributions)) {
      return {u32(first.data - codestream_), u32(length)};
    }
    const kernels::CodewordSegment segment{kMoved | u32(moved_bytes_), u32(length)};
    for (const Contribution* contribution : contributions) {
      if (contribution->length > 0) codestream_ ? join(*contribution) : gather(*contribution);
    }
    return segment;
  }

  u64 moved_bytes() const { return moved_bytes_; }
  std::span<const InputRun> gathered() const { return gathered_; }
  std::span<const kernels::JoinJob> joins() const { return joins_; }

  void clear() {
    codestream_ = nullptr;
    gathered_.clear();
    joins_.clear();
    owners_.clear();
    moved_bytes_ = 0;
  }

 private:
  // Tile-parts may be stored in any order.
  static bool lie_in_order(std::span<const Contribution* const> contributions) {
    return std::is_sorted(contributions.begin(), contributions.end(),
                          [](const Contribution* a, const Contribution* b) { return a->data < b->data; });
  }

  void gather(const Contribution& contribution) {
    if (!gathered_.empty() && std::to_address(gathered_.back().bytes.end()) == contribution.data) {
      Bytes& run = gathered_.back().bytes;
      run = {run.data(), run.size() + contribution.length};
    } else {
      gathered_.push_back({{contribution.data, contribution.length}, moved_bytes_});
    }
    moved_bytes_ += contribution.length;
  }

  void join(const Contribution& contribution) {
    joins_.push_back({u32(contribution.data - codestream_), kMoved | u32(moved_bytes_), contribution.length});
    moved_bytes_ += contribution.length;
  }

  const u8* codestream_ = nullptr;
  Table<InputRun> gathered_;
  Table<kernels::JoinJob> joins_;
  std::vector<std::shared_ptr<const void>> owners_;
  u64 moved_bytes_ = 0;
};

}  // namespace jp2cuda
