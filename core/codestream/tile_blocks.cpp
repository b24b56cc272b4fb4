#include "core/codestream/tile_blocks.h"

namespace jp2cuda {

void TileBlocks::reset(const TileGeometry& geometry) {
  first_groups_.assign(geometry.precinct_count(), kNoGroup);
  groups_.clear();
  blocks_.clear();
  nodes_.clear();
  pieces_.clear();
  kept_pieces_ = 0;
}

std::span<Piece> TileBlocks::read_header(HeaderBits& in, const PacketId& packet, WorkAllowance& allowance) {
  if (!in.bit()) return {};
  u32& first = first_groups_[packet.resolution.first_precinct + packet.precinct];
  if (first == kNoGroup) {
    const auto next = u32(groups_.size());
    add_groups(packet, allowance);
    first = next;
  }
  for (u32 band = 0; band < packet.resolution.band_count(); ++band) {
    if (!groups_[first + band].blocks.empty()) read_group(in, groups_[first + band], packet);
  }
  return std::span(pieces_).subspan(kept_pieces_);
}

void TileBlocks::keep_pieces(std::size_t count) {
  pieces_.resize(kept_pieces_ + count);
  for (; kept_pieces_ < pieces_.size(); ++kept_pieces_) {
    CodeBlock& block = blocks_[pieces_[kept_pieces_].block];
    (block.first_piece == kNoPiece ? block.first_piece : pieces_[block.last_piece].next) = u32(kept_pieces_);
    block.last_piece = u32(kept_pieces_);
  }
}

void TileBlocks::add_groups(const PacketId& packet, WorkAllowance& allowance) {
  for (u32 band = 0; band < packet.resolution.band_count(); ++band) {
    const Area blocks = packet.resolution.blocks_of(packet.precinct, packet.resolution.band(band));
    groups_.push_back({blocks, u32(blocks_.size()), u32(nodes_.size()), false});
    if (blocks.empty()) continue;
    check_limit(blocks_.size() + blocks.count(), limits::kBlocksInTile, "code-blocks in a tile");
    allowance.charge(blocks.count());
    blocks_.resize(blocks_.size() + blocks.count());
    nodes_.resize(nodes_.size() + 2 * TagTree(blocks.width(), blocks.height()).node_count());
  }
}

// Where the inclusion tree rules out a whole square of blocks, they are stepped over together. That keeps
// the work in proportion to the header's length, however many blocks the precinct has.
void TileBlocks::read_group(HeaderBits& in, Group& group, const PacketId& packet) {
  constexpr u32 kMostZeroPlanes = 255;
  const u32 width = group.blocks.width();
  const u32 height = group.blocks.height();
  const TagTree tree(width, height);
  u32* const inclusion = &nodes_[group.first_node];
  u32* const zero_planes = inclusion + tree.node_count();
  const auto square_end = [](u32 at, u32 level) { return ((at >> level) + 1) << level; };

  for (u32 y = 0; y < height;) {
    u32 next_y = height;
    for (u32 x = 0; x < width;) {
      const u32 index = group.first_block + y * width + x;
      CodeBlock& block = blocks_[index];
      const auto answer = block.passes > 0 ? TagTree::Answer{in.bit(), 0, 0}
                                           : tree.decode(in, inclusion, x, y, packet.layer + 1);
      if (answer.below) {
        if (block.passes == 0) {
          const auto zeros = tree.decode(in, zero_planes, x, y, kMostZeroPlanes);
          if (!zeros.below) {
            fail(Code::invalid, "a packet header gives a code-block too many zero bit-planes");
          }
          block.zero_planes = u8(zeros.value);
          group.has_data = true;
        }
        read_block_lengths(in, packet.resolution.style, block, index, pieces_);
      }
      next_y = std::min(next_y, square_end(y, answer.level));
      x = square_end(x, answer.level);
    }
    y = next_y;
  }
}

}  // namespace jp2cuda
