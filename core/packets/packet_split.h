// Cuts one tile's packets into shares that threads can read at once.
//
// A packet starts where the last one ends, so that takes something else to tell their places: PLT segments,
// SOP markers, or tile-parts that each hold one component or resolution. A packet's header also builds on the
// earlier ones of its precinct, so each precinct stays in one share.
#pragma once

#include "core/layout/tile_geometry.h"
#include "core/packets/tile_header.h"

namespace jp2cuda {

// This is a guess: PLT and SOP may be wrong, and a tile-part does not say which packets it has. It is proved
// right if each run's packets, once read, fill the run's bytes exactly.
struct PacketSplit {
  // Packets of one share that follow each other.
  struct Run {
    std::span<const PacketId> packets;
    Bytes bytes;
  };

  // With no runs if the tile cannot be split.
  PacketSplit(const TileHeader& header, const TileGeometry& geometry, u32 threads, TableMemory* memory);

  u32 share_of(const Run& run) const { return share_of_precinct[run.packets.front().precinct]; }
  u32 number_of(const PacketId& packet) const { return u32(&packet - packets.data()); }

  Table<PacketId> packets;  // in codestream order
  Table<Run> runs;          // likewise
  Table<u8> share_of_precinct;
  u32 shares = 0;

 private:
  bool split_by_places(const TileHeader& header, const TileGeometry& geometry, bool may_search);
  void share_out_precincts(const TileGeometry& geometry);
  std::span<Run> add_runs(std::span<const PacketId> of_tile_part);
  bool find_markers(std::span<Run> wanted, Bytes body, std::size_t begin, std::size_t end) const;
  bool split_by_tile_parts(const TileHeader& header, const TileGeometry& geometry, bool by_component);
};

}  // namespace jp2cuda
