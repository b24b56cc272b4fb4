// The order of a tile's packets (T.800 B.12).
#pragma once

#include <functional>

#include "core/codestream/tile_geometry.h"

namespace jp2cuda {

struct PacketId {
  const Resolution& resolution;
  u32 precinct;  // within the resolution
  u32 layer;
};

class PacketOrder {
 public:
  // Returns false to stop the walk.
  using Visit = std::function<bool(const PacketId&)>;

  // Visits each packet once, in codestream order. The work done follows the packets visited.
  void walk(const ImageSize& size, const TileGeometry& geometry, const TileParameters& parameters,
            WorkAllowance& allowance, const Visit& visit);

 private:
  // One resolution's next precinct, in a progression by position.
  struct Cursor {
    std::array<u64, 4> key;
    const Resolution* resolution;
    u32 precinct;
  };

  bool walk_progression(const Progression& progression);
  bool walk_by_layer(std::span<const Resolution* const> resolutions, u32 layer_end);
  bool walk_by_position(Order order, u32 layer_end);
  Cursor cursor_at(Order order, const Resolution& resolution, u32 precinct) const;
  bool offer(const Resolution& resolution, u32 precinct, u32 layer_end);

  const ImageSize* size_ = nullptr;
  const TileGeometry* geometry_ = nullptr;
  WorkAllowance* allowance_ = nullptr;
  const Visit* visit_ = nullptr;
  std::vector<u16> next_layers_;  // for each precinct of the tile
  std::vector<const Resolution*> chosen_;
  std::vector<Cursor> heap_;
};

}  // namespace jp2cuda
