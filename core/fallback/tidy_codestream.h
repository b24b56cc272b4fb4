// Rewrites one tile as a codestream of its own, with every length, count and index made right.
//
// OpenJPEG trusts those, and so refuses or misreads files whose faults the index has already seen through.
// It also takes about 10 KB for every tile that SIZ declares, whether or not it decodes it.
#pragma once

#include <mutex>
#include <vector>

#include "core/codestream/codestream.h"

namespace jp2cuda {

// OpenJPEG takes no more. A deeper component is declared as this deep and signed, so it gets no level shift.
constexpr u32 kMaxTidyDepth = 31;

// The segments of the main header that say how the picture is coded, SIZ first.
std::vector<u8> tidy_main_header(const Codestream& codestream);

// The headers are new. The packet data is read where it lies, without a copy.
class TidyCodestream {
 public:
  // It takes the first `packet_bytes` of the tile's packet data.
  TidyCodestream(const ImageSize& size, Bytes main_header, std::vector<TilePart> parts, u64 packet_bytes);

  u64 size() const { return size_; }

  // Copies some bytes from `offset` on, and returns how many: 0 at the end, or once it is closed.
  std::size_t read(u64 offset, std::span<u8> to) const;

  // From any thread. Afterwards the image's bytes are never touched.
  void close();

 private:
  mutable std::mutex mutex_;
  std::vector<TilePart> parts_;
  std::vector<u8> headers_;
  std::map<u64, Bytes> runs_;  // by their ends
  u64 size_ = 0;
};

}  // namespace jp2cuda
