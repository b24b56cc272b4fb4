// What a picture adds to a tile's geometry: each code-block's passes, zero bit-planes and bytes.
#pragma once

#include <string>

#include "core/base/worker_pool.h"
#include "core/packets/precinct_store.h"
#include "core/packets/tile_header.h"

namespace jp2cuda {

class ZeroedEnd;

// Its buffers are kept from tile to tile.
class TileIndex {
 public:
  // A precinct's code-blocks in one subband; both are null if no packet has included any.
  struct Blocks {
    const PrecinctStore* store = nullptr;
    const PrecinctStore::PrecinctBand* band = nullptr;
  };

  explicit TileIndex(TableMemory* memory = std::pmr::get_default_resource()) : TileIndex(memory, memory) {}
  TileIndex(TableMemory* memory, TableMemory* of_geometry);

  // Reads as far as the selection's resolutions and layers need. `known`, if not null, is the geometry of
  // this tile in a picture with the same main header.
  //
  // Bad or missing data ends the tile there, or at least lasts until an SOP marker, and is told in damage().
  // Only what is unsupported, or past a limit, throws. False if `data` is a guess that proves wrong: it must
  // then be given the whole tile.
  bool read(const Codestream& codestream, u32 tile, TileData data, const Selection& selection,
            const std::shared_ptr<const TileGeometry>& known, WorkAllowance& allowance,
            const Team& team = {});

  // Lets go of the tile's bytes and its geometry.
  void release();

  // Null if the tile is missing or its header is not valid. It is then all zeros.
  const std::shared_ptr<const TileGeometry>& geometry() const { return geometry_; }
  const TileHeader& header() const { return header_; }
  const std::string& damage() const { return damage_; }
  bool has_unread_data() const { return has_unread_data_; }  // after its last packet, and not padding

  // `subband` counts within the precinct's resolution.
  Blocks blocks(u32 precinct, u32 subband) const {
    const Precinct& entry = precincts_[precinct];
    if (entry.first_band == PrecinctStore::kNoBands) return {};
    const PrecinctStore& store = stores_[entry.store];
    const PrecinctStore::PrecinctBand& band = store.band(entry.first_band + subband);
    return band.has_data ? Blocks{&store, &band} : Blocks{};
  }

  // One for each share of the packets that a thread read.
  std::span<const PrecinctStore> stores() const { return std::span(stores_).first(store_count_); }

  // The end of the last whole packet that gave a block something; null if none did. Only if one thread read
  // them.
  const u8* end_of_whole_packets() const { return end_of_whole_packets_; }

 private:
  struct Precinct {
    u32 first_band = PrecinctStore::kNoBands;
    u32 store = 0;
  };

  // The packets that a selection needs.
  struct Wanted {
    std::span<const Resolution> resolutions;
    u32 layers;
    u32 reduce;

    bool operator()(const PacketId& packet) const {
      return packet.layer < layers && resolutions[packet.resolution].levels_down >= reduce;
    }
    u64 count() const;
  };

  void read_data(const Codestream& codestream, u32 tile, TileData data, const Selection& selection,
                 const std::shared_ptr<const TileGeometry>& known, WorkAllowance& allowance,
                 const Team& team);
  std::string cut_at_loss(const Codestream& codestream, u32 tile, TileData& data,
                          const std::shared_ptr<const TileGeometry>& known, WorkAllowance& allowance);
  void resume_at_markers(const Codestream& codestream, u32 tile, const Selection& selection,
                         WorkAllowance& allowance);
  bool has_zeroed_blocks() const;
  bool is_overwritten_by(const ZeroedEnd& zeros) const;
  void reset(u32 stores);
  bool read_in_parallel(const Wanted& wanted, WorkAllowance& allowance, const Team& team);
  void read_in_order(const Wanted& wanted, WorkAllowance& allowance);
  void check_unread_data();
  bool advance_to_data();
  bool may_end_early() const;

  TableMemory* memory_;
  TableMemory* geometry_memory_;
  TileHeader header_;
  std::shared_ptr<const TileGeometry> geometry_;
  Table<Precinct> precincts_;
  std::vector<PrecinctStore> stores_;
  u32 store_count_ = 0;
  std::string damage_;
  bool has_unread_data_ = false;

  // For reading in order.
  Table<u16> next_layers_;
  std::span<const TilePart> later_parts_;
  PacketCursor cursor_;
  bool skips_numbers_ = false;  // of SOP markers
  bool has_stand_ins_ = false;  // for lost packets
  bool is_one_packet_ = false;  // the current tile-part
  u64 body_end_ = 0;            // of the current tile-part, in the file
  const u8* end_of_whole_packets_ = nullptr;
};

}  // namespace jp2cuda
