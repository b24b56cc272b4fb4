// As much of a job's composed items as is decoded at once: which pieces of which tiles they need, where those
// lie in one store, and how they are resampled from there.
#pragma once

#include <map>

#include "core/batch/resampling.h"
#include "core/compose/composed_item.h"

namespace jp2cuda {

class Wave {
 public:
  // Some rows of an item's result.
  struct Band {
    ComposedItem* item;
    u32 first_row;
    u32 end_row;
  };

  // A rectangle of one tile.
  struct Piece {
    Area area;  // within the tile
    u64 offset;
    u64 pitch;
  };

  struct Tile {
    const ComposedItem* first_user;
    u64 number;   // in its level; 0 for a picture
    Size extent;  // that its codestream must have at least
    std::vector<Piece> pieces;

    // Its decoder fills these in.
    bool is_blank = false;  // so it shows the background
    Frame frame{};
    std::string warning;

    const Mosaic::Tile& in_mosaic() const {
      return first_user->mosaic->levels[first_user->view.level].tiles[number];
    }
  };

  // With `whole_tiles`, small tiles are decoded whole: they then share one layout, and most of their
  // code-blocks would be needed anyway.
  Wave(u64 max_bytes, bool whole_tiles) : max_bytes_(max_bytes), whole_tiles_(whole_tiles) {}

  // Takes rows from `first_row` on until it is full, but always some. Returns the end of those.
  u32 add(ComposedItem& item, u32 first_row);
  bool is_full() const { return bytes_ >= max_bytes_; }

  // Once all is added. Returns the size of the store.
  u64 place_pieces();

  // In the order in which they lie in their files.
  std::span<Tile* const> tiles() const { return listed_; }
  std::span<const Band> bands() const { return bands_; }

  // Once the tiles are decoded. It also tells each item what was amiss with them.
  Resampling resampling(const u8* store);

 private:
  // What a band needs of a tile.
  struct Use {
    Area area;
    Tile* tile;  // null if the file leaves it out
    u32 piece;
  };

  // The tiles of one plane that a band needs, in raster order.
  struct Cover {
    u32 band;
    u32 plane;
    kernels::ResampleAxis x;
    kernels::ResampleAxis y;
    u32 left;  // where those count from, in the raster
    u32 top;
    u32 across;
    u32 first_use;
    u32 end_use;
  };

  struct UsedTile : Tile {
    std::vector<u32> uses;
  };

  u32 rows_that_fit(const ComposedItem& item, u32 first_row) const;
  void add_cover(u32 plane);
  u64 number_of(const ComposedItem& item);
  bool is_decoded_whole(const ComposedItem& item) const;
  void choose_pieces(UsedTile& tile);
  void add_jobs(const Cover& cover, Resampling& step) const;

  u64 max_bytes_;
  bool whole_tiles_;
  u64 bytes_ = 0;  // an estimate
  std::vector<Band> bands_;
  std::vector<Cover> covers_;
  std::vector<Use> uses_;
  std::vector<const ComposedItem*> rasters_;       // an item of each
  std::map<std::pair<u64, u64>, UsedTile> tiles_;  // by raster and number
  std::vector<Tile*> listed_;
};

}  // namespace jp2cuda
