// Reads one tile's headers and packets. Its buffers are kept from tile to tile.
#pragma once

#include <string>

#include "core/codestream/codestream.h"
#include "core/codestream/tile_blocks.h"

namespace jp2cuda {

class TileReader {
 public:
  // Reads as far as the selection's resolutions and layers need. Bad or missing data ends the tile there
  // and is told in damage(). Only what is unsupported, or past a limit, throws.
  void read(const Codestream& codestream, u32 tile, const Selection& selection, WorkAllowance& allowance);

  // If not, the tile is all zeros and only damage() has a meaning.
  bool present() const { return present_; }
  const std::string& damage() const { return damage_; }

  TileParameters parameters() const { return {codestream_->parameters(), own_parameters_}; }
  const TileGeometry& geometry() const { return geometry_; }
  const TileBlocks& blocks() const { return blocks_; }
  bool has_packed_headers() const { return packed_; }
  bool has_wrong_length() const;

  // The end of the last whole packet that gave a block something; null if none did.
  const u8* end_of_whole_packets() const { return end_of_whole_packets_; }

 private:
  void read_headers();
  void read_packets(const Selection& selection, WorkAllowance& allowance);
  void read_packet(const PacketId& packet, bool wanted, WorkAllowance& allowance);
  bool advance_to_data();
  bool may_end_early() const;

  const Codestream* codestream_ = nullptr;
  u32 tile_ = 0;
  HeaderParameters own_parameters_;
  TileGeometry geometry_;
  TileBlocks blocks_;
  PacketOrder order_;
  bool present_ = false;
  std::string damage_;

  std::span<const TilePart> later_parts_;
  Bytes body_;  // what is left of the current tile-part
  const u8* end_of_whole_packets_ = nullptr;
  bool packed_ = false;
  std::vector<u8> packed_store_;
  Bytes packed_headers_;
};

}  // namespace jp2cuda
