// A tile's code-blocks, as its packets build them up. A precinct takes memory only once it has data.
#pragma once

#include "core/codestream/block_lengths.h"
#include "core/codestream/progression.h"

namespace jp2cuda {

class TileBlocks {
 public:
  // One precinct's blocks in one subband, in raster order.
  struct Group {
    Area blocks;
    u32 first_block;
    u32 first_node;  // of its inclusion tree, which its zero bit-plane tree follows
    bool has_data;
  };

  void reset(const TileGeometry& geometry);

  // Reads a packet's header, and returns the pieces that it announces, in the order of their bytes.
  std::span<Piece> read_header(HeaderBits& in, const PacketId& packet, WorkAllowance& allowance);

  // Gives the first `count` of those, whose data has been set, to their blocks, and forgets the others.
  void keep_pieces(std::size_t count);

  // Null if no packet has included anything in the precinct.
  const Group* group(const Resolution& resolution, u32 precinct, u32 band) const {
    const u32 first = first_groups_[resolution.first_precinct + precinct];
    return first == kNoGroup ? nullptr : &groups_[first + band];
  }

  const CodeBlock& block(const Group& group, u32 x, u32 y) const { return blocks_[block_index(group, x, y)]; }
  const Piece& piece(u32 index) const { return pieces_[index]; }
  std::span<const Piece> pieces() const { return pieces_; }
  const CodeBlock& block_of(const Piece& piece) const { return blocks_[piece.block]; }

 private:
  static constexpr u32 kNoGroup = ~0U;

  static u32 block_index(const Group& group, u32 x, u32 y) {
    return group.first_block + (y - group.blocks.y0) * group.blocks.width() + (x - group.blocks.x0);
  }

  void add_groups(const PacketId& packet, WorkAllowance& allowance);
  void read_group(HeaderBits& in, Group& group, const PacketId& packet);

  std::vector<u32> first_groups_;  // for each precinct
  std::vector<Group> groups_;
  std::vector<CodeBlock> blocks_;
  std::vector<u32> nodes_;
  std::vector<Piece> pieces_;
  std::size_t kept_pieces_ = 0;
};

}  // namespace jp2cuda
