// The ranges of a file that have been read, and which requests to make for more.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "jp2cuda/image.h"
#include "kernels/types.h"

namespace jp2cuda {

constexpr u64 end_of(const ByteRange& range) { return range.offset + range.length; }

struct SharedBytes {
  Bytes bytes;
  std::shared_ptr<const void> owner;  // null if they lie in the source's memory
};

class HeldBytes {
 public:
  // Runs may overlap, but none is kept that lies within another. `user` tells when it was needed last.
  void add(u64 offset, SharedBytes run, u64 user = 0);

  // The bytes, if they lie in one run.
  std::optional<SharedBytes> find(const ByteRange& range) const;

  // The parts of a range that are not held, in order. If there is an `into`, the others are copied there.
  std::vector<ByteRange> gaps(const ByteRange& range, u8* into = nullptr) const;

  // Adds to `to` every run that has some of the range, without copying.
  void share(const ByteRange& range, HeldBytes& to, u64 user);

  u64 bytes() const { return bytes_; }
  std::map<u64, u64> bytes_by_last_user() const;
  void drop_up_to(u64 user);

 private:
  struct Run : SharedBytes {
    u64 last_user;
  };

  std::map<u64, Run> runs_;  // by their ends, and so by their starts too
  u64 bytes_ = 0;
};

// Fewer ranges, in order, that cover the same bytes. Every gap of up to `request_cost` is read through. So
// are others, from the smallest up, while that adds no more than `spare_bytes`.
std::vector<ByteRange> join_ranges(std::vector<ByteRange> ranges, u64 request_cost, u64 spare_bytes);

}  // namespace jp2cuda
