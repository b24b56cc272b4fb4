// Zeros in the place of the marker that should follow a tile-part. A copy that failed leaves a file at its
// full length, with zeros from some point on. But a whole file may have zeros in place of EOC too, and zeros
// are valid both as coded data and as empty packets. So the two are told apart by where the packets lie.
#pragma once

#include "core/codestream/codestream.h"
#include "core/packets/code_block.h"

namespace jp2cuda {

Bytes trailing_zeros(Bytes bytes);

// How many of a tile-part's bytes belong to these contributions.
u64 coded_bytes_in(Bytes bytes, std::span<const Contribution> contributions);

class ZeroedEnd {
 public:
  // Of the first tile-part that has one.
  static std::optional<ZeroedEnd> find(const TileData& data);

  // What reading all of the tile's packets showed.
  struct Packets {
    u64 end;  // in the file
    std::span<const Contribution> contributions;
    bool has_raw_passes;  // whose bits are not coded, and so are often zeros
  };

  bool has_overwritten(const Packets& packets) const;

  // Ends the tile where the zeros begin.
  void cut(TileData& data) const { data.cut(index_, begin_); }

  u64 begin() const { return part_.body_offset + begin_; }  // in the file

 private:
  ZeroedEnd(const TileData& data, std::size_t index);

  TilePart part_;
  std::size_t index_;  // among the tile's parts
  bool ends_codestream_;
  u64 begin_;  // in the body
};

}  // namespace jp2cuda
