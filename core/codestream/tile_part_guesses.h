// Where a tile's tile-parts seem to lie, found without visiting all the others: by the TLM segments (T.800
// A.7.1), or by hopping from one SOT to the next only until the tile has as many as its TNsot says. Both are
// often wrong, so what is found there must be checked.
#pragma once

#include <map>

#include "core/codestream/markers.h"

namespace jp2cuda {

struct TilePartPlace {
  ByteRange range;  // in the file, from SOT on
  u32 position;     // among all the tile-parts, in the order of the file
};

class TilePartGuesses {
 public:
  // `start` is where the first tile-part lies in the file.
  explicit TilePartGuesses(u64 start) : next_(start) {}

  // Empty unless the lengths lead from the main header to an EOC. `offset` is the codestream's, in the file.
  static std::optional<TilePartGuesses> from_tlm(Bytes main_header, ByteWindow& codestream, u64 offset);

  u64 end() const { return next_ + 2; }  // of that EOC

  // Those that are known so far.
  std::vector<TilePartPlace> of_tile(u32 tile) const;

  // Empty if the hops go astray first. The codestream ends by `limit`.
  std::vector<TilePartPlace> hop_to(u32 tile, const ByteSource& source, u64 limit);

 private:
  struct Tile {
    std::vector<TilePartPlace> places;
    u32 stated_count = 0;
  };

  Tile& add(u32 tile, u64 length);
  bool add_listed(Bytes segment);

  std::map<u32, Tile> tiles_;
  u64 next_;
  u32 count_ = 0;
  bool at_eoc_ = false;  // the hops have led there
};

}  // namespace jp2cuda
