// The tiles of one picture on its way through an engine: their bytes, and their packet indexes. Windows of
// one image share both, through its SourceCache.
#pragma once

#include <map>

#include "core/packets/tile_fetch.h"
#include "core/packets/tile_index.h"

namespace jp2cuda {

class PictureTiles {
 public:
  // How to index a tile that no other picture has.
  struct Indexing {
    TileIndex& scratch;
    const std::shared_ptr<const TileGeometry>& known;  // see TileIndex::read
    WorkAllowance& allowance;
    Team team;
    bool may_split = true;  // whether the caller can use an index that several threads have read
  };

  // The codestream must outlive it.
  explicit PictureTiles(const Codestream& codestream) : codestream_(&codestream) {}

  // With another codestream of the same picture.
  void start_again(const Codestream& codestream);

  // Without this it shares nothing, and keeps nothing for others. See SourceCache::User.
  void share(u64 max_bytes, bool shares_job);
  bool is_shared() const { return cache_.has_value(); }

  // Gets those of the tiles that it lacks, or that were guessed wrong, and lets go of all others. They are in
  // order. In memory there is nothing to do.
  void fetch(std::span<const u32> tiles, const TileRequest& request, const ForEach& for_each = nullptr);

  // The rest are for tiles that have been fetched. Threads may ask for different ones at once.
  TileData data(u32 tile) const;

  // It may be `how.scratch`. Null if the tile's place was guessed wrong, and its reader may hang: fetch it
  // again.
  std::shared_ptr<const TileIndex> index(u32 tile, const TileRequest& request, const Indexing& how);

  bool has_wrong_guess() const;
  [[noreturn]] static void fail_for_wrong_guess();

  // Once the picture has ended.
  void release();

 private:
  struct Fetched {
    TileData data;
    bool is_wrong = false;
  };

  const SourceCache::User* cache_for(std::span<const u32> tiles, const TileRequest& request) const;
  TileData read_whole(u32 tile, const TileRequest& request) const;
  bool read_index(u32 tile, const TileRequest& request, const Indexing& how);
  bool shares_index(u32 tile, const TileRequest& request) const;

  const Codestream* codestream_;
  std::optional<SourceCache::User> cache_;
  std::map<u32, Fetched> fetched_;
};

}  // namespace jp2cuda
