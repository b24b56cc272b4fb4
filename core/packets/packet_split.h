// Shares one tile's packets out among threads.
//
// A packet starts where the last one ends, so they can be read at the same time only where something else
// tells their places: PLT segments, SOP markers, or tile-parts that each hold one component or resolution. A
// packet's header also builds on the earlier ones of its precinct, so each precinct stays with one thread.
#pragma once

#include "core/base/worker_pool.h"
#include "core/layout/tile_geometry.h"
#include "core/packets/tile_header.h"

namespace jp2cuda {

// This is a guess: PLT may be wrong, and a tile-part does not say which packets it has. It is proved right if
// each run's packets, once read, fill the run's bytes exactly.
struct PacketSplit {
  struct Run {
    std::span<const PacketId> packets;
    Bytes bytes;
  };

  // With no runs if the tile cannot be split. The team searches for SOP markers only if all packets are
  // wanted.
  PacketSplit(const TileHeader& header, const TileGeometry& geometry, bool wants_all, const Team& team,
              TableMemory* memory);

  u32 thread_of(const Run& run) const { return thread_of_precinct[run.packets.front().precinct]; }

  Table<PacketId> packets;  // in codestream order
  Table<Run> runs;          // likewise
  Table<u8> thread_of_precinct;
  u32 threads = 0;

 private:
  bool split_by_lengths(const TileHeader& header, bool may_search, const Team& team);
  bool split_by_tile_parts(const TileHeader& header, const TileGeometry& geometry, u32 max_threads,
                           bool by_component);
};

}  // namespace jp2cuda
