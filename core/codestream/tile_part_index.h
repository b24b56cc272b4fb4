// Where each tile's tile-parts lie (T.800 A.4.2), found by following Psot from one SOT to the next. Real
// files often have wrong lengths, indices and counts, so none is trusted further than it can be checked. Data
// that is really missing shows later, as a tile that runs out of packets.
#pragma once

#include <vector>

#include "core/codestream/markers.h"

namespace jp2cuda {

class TilePartIndex {
 public:
  // Offsets count from SOC.
  struct Entry {
    u64 start = 0;  // of SOT
    u64 body = 0;   // after SOD; the end of the SOT segment if there is no SOD
    u64 end = 0;
    u64 padding = 0;   // see TilePart, for this and the flags
    u32 position = 0;  // among all the tile-parts, in the order of the file
    u16 tile = 0;      // Isot
    u8 index = 0;      // TPsot
    u8 count = 0;      // TNsot; 0 if not stated
    bool length_wrong = false;
    bool has_length = false;
    bool ends_in_zeros = false;
  };

  // `start` is the end of the main header.
  void build(ByteWindow& codestream, u64 start, u32 tile_count);

  // In decoding order.
  std::span<const Entry> of_tile(u32 tile) const {
    return std::span(entries_).subspan(first_entries_[tile], first_entries_[tile + 1] - first_entries_[tile]);
  }

  bool has_every_tile() const { return has_every_tile_; }
  bool has_tiles_in_order() const { return has_tiles_in_order_; }

  // The tile whose Psot leads past the end of a codestream that has no EOC.
  std::optional<u32> cut_tile() const { return cut_tile_; }

  // Judged by their TPsot and TNsot.
  bool lacks_tile_parts(u32 tile) const;

  u64 end() const { return end_; }  // of the last tile-part, or of EOC
  bool has_end_marker() const { return has_end_marker_; }

  // Whether some tile-part may have lost its SOT: bytes lie between the others, or their numbers are amiss.
  bool has_gaps() const { return has_gaps_; }

 private:
  void walk(ByteWindow& codestream, u64 start, u32 tile_count, bool search_bodies);
  void group_by_tile(u32 tile_count);

  std::vector<Entry> entries_;
  std::vector<u32> first_entries_;
  u64 end_ = 0;
  bool has_end_marker_ = false;
  std::optional<u32> cut_tile_;
  bool has_gaps_ = false;
  bool has_every_tile_ = false;
  bool has_tiles_in_order_ = false;
};

}  // namespace jp2cuda
