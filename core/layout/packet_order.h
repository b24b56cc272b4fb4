// The order of a tile's packets (T.800 B.12).
#pragma once

#include <span>

#include "core/base/limits.h"
#include "core/codestream/image_size.h"
#include "core/codestream/parameters.h"
#include "core/layout/resolution.h"
#include "core/layout/table.h"

namespace jp2cuda {

struct PacketId {
  u32 resolution;  // among the tile's
  u32 precinct;    // likewise
  u32 layer;
};

// It lists precincts, not packets, so its size does not depend on the number of layers.
class PacketOrder {
 public:
  explicit PacketOrder(TableMemory* memory) : precincts_(memory), sweeps_(memory) {}

  // Appends the packets of one progression: COD's, or one of POC's.
  void add(const Progression& progression, const ImageSize& size, const Area& tile,
           std::span<const Resolution> resolutions);

  std::size_t precincts_listed() const { return precincts_.size(); }
  std::size_t bytes() const { return bytes_of(precincts_) + bytes_of(sweeps_); }

  // Calls visit(PacketId) for each packet once, in codestream order, until that returns false. `next_layers`
  // has a zero for each precinct of the tile.
  template <class Visit>
  void walk(std::span<u16> next_layers, WorkAllowance& allowance, Visit visit) const {
    for (const Sweep& sweep : sweeps_) {
      const auto precincts = std::span(precincts_).subspan(sweep.first, sweep.count);
      for (u32 end = sweep.layer_by_layer ? 1 : sweep.layer_end; end <= sweep.layer_end; ++end) {
        for (const auto [resolution, precinct] : precincts) {
          u16& layer = next_layers[precinct];
          if (layer >= end) allowance.charge(1);  // an earlier progression has had these packets
          while (layer < end) {
            if (!visit(PacketId{resolution, precinct, layer++})) return;
          }
        }
      }
    }
  }

 private:
  struct Precinct {
    u32 resolution;
    u32 precinct;
  };

  // A run of the precincts. Either it is passed over once for each layer, or each has all its layers in turn.
  struct Sweep {
    std::size_t first;
    std::size_t count;
    u32 layer_end;
    bool layer_by_layer;
  };

  void add_by_layer(const Progression& progression, std::span<const Resolution> resolutions,
                    std::span<u32> chosen);
  void add_by_position(const Progression& progression, const ImageSize& size, const Area& tile,
                       std::span<const Resolution> resolutions, std::span<const u32> chosen);

  Table<Precinct> precincts_;
  Table<Sweep> sweeps_;
};

}  // namespace jp2cuda
