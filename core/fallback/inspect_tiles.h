// What the CPU backend learns about tiles from the library's own parser, before OpenJPEG sees any of them.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "core/packets/picture_tiles.h"

namespace jp2cuda {

// The counts that a tile's cost follows from. All are 0 if it is missing or its header is invalid.
struct TileCounts {
  u32 tile = 0;
  bool ht = false;
  Size block;     // the largest code-block
  u64 bytes = 0;  // of its tile-parts
  u64 resolutions = 0;
  u64 precincts = 0;  // counted once in each subband
  u64 blocks = 0;
  u64 contributions = 0;  // of packets to codeword segments; an upper bound until the packets have been read
  u64 packet_slots = 0;   // layers x components x the most resolutions x the most precincts in one
};

// `windows` has an area for each component. It reads only the tiles' headers.
std::vector<TileCounts> count_tiles(const Codestream& codestream, std::span<const u32> tiles,
                                    const PictureTiles& data, const std::vector<Area>& windows);

// The same for a reader, by the main header alone.
std::vector<TileCounts> estimate_tiles(const Codestream& codestream, std::span<const u32> tiles,
                                       const std::vector<Area>& windows);

// The most memory that inspect_tiles takes for one tile.
u64 inspection_bytes(const TileCounts& counts);

struct InspectedTile {
  TileCounts counts;
  std::vector<TilePart> parts;
  u64 packet_bytes = 0;  // how much of its packet data to give OpenJPEG; 0 if all coefficients are zero
  bool ht_may_be_too_deep = false;  // see BlockLists
  std::vector<u32> halved;          // the components whose samples OpenJPEG gives at half their values
  std::vector<u32> components;      // the only ones that OpenJPEG need decode; empty for all
};

struct Inspection {
  std::vector<InspectedTile> tiles;
  std::string damage;  // the first that was found

  void note_damage(std::string_view found) {
    if (damage.empty()) damage = found;
  }
};

// Reads and plans the tiles as the GPU path does, for the same limits, refusals and damage reports. It also
// refuses what OpenJPEG would decode wrongly.
Inspection inspect_tiles(const Codestream& codestream, const std::vector<TileCounts>& tiles,
                         PictureTiles& data, const TileRequest& request, const ForEach& for_each);

}  // namespace jp2cuda
