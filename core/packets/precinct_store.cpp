#include "core/packets/precinct_store.h"

#include "core/packets/block_lengths.h"

namespace jp2cuda {

void PrecinctStore::clear() {
  bands_.clear();
  blocks_.clear();
  nodes_.clear();
  kept_ = 0;
}

// T.800 B.9, with the SOP and EPH markers of A.8.
bool PrecinctStore::read_packet(const TileGeometry& geometry, const PacketId& packet, bool wanted,
                                u32& first_band, PacketCursor& cursor, WorkAllowance& allowance) {
  Bytes& body = cursor.body;
  if (starts_tile_part(body, 0)) fail(Code::invalid, "a tile-part's length takes in the next one");
  if (has_marker(body, 0, marker::kSop)) body = body.subspan(std::min(marker::kSopBytes, body.size()));

  used_ = kept_;
  Bytes& headers = cursor.headers();
  headers = read_header(geometry, packet, first_band, headers, allowance);
  const bool contributes = used_ > kept_;
  if (has_marker(headers, 0, marker::kEph)) {
    headers = headers.subspan(2);
  } else if (geometry.has_eph() && contributes) {
    fail(Code::invalid, "a packet header does not end in EPH");
  }
  read_body(body, wanted);
  return wanted && contributes;
}

// T.800 B.10.4 to B.10.7. Where the inclusion tree rules out a whole square of blocks, they are stepped over
// together. That keeps the work in proportion to the header's length, however many blocks the precinct has.
[[gnu::always_inline]] inline void PrecinctStore::read_band(HeaderBits& in, PrecinctBand& band, u32 layer,
                                                            u8 style, ContributionCursor& out) {
  constexpr u32 kMaxZeroPlanes = 255;
  const u32 width = band.blocks.width();
  const u32 height = band.blocks.height();
  const u32 layers_before = std::exchange(band.layers_read, u16(layer + 1));
  TagTrees trees(nodes_.data() + band.first_node, width, height);
  const auto square_end = [](u32 at, u32 level) { return ((at >> level) + 1) << level; };

  for (u32 y = 0; y < height;) {
    trees.select_row(y);
    const u32 row = band.first_block + y * width;
    CodeBlock* const blocks = &blocks_[row];
    u32 next_y = height;
    for (u32 x = 0; x < width;) {
      in.refill();
      if (blocks[x].passes > 0) {
        if (in.bits(1)) LengthReader(in, blocks[x], row + x, out).read(style, blocks[x]);
      } else {
        std::optional<u32> zeros =
            layer == 0 ? trees.decode_in_first_layer(in, x, kMaxZeroPlanes) : std::nullopt;
        if (!zeros) {
          const auto included = trees.decode<&TagNodes::inclusion>(in, x, layers_before, layer + 1);
          if (!included.below) {
            next_y = std::min(next_y, square_end(y, included.level));
            x = square_end(x, included.level);
            continue;
          }
          const auto found = trees.decode<&TagNodes::zero_planes>(in, x, 0, kMaxZeroPlanes);
          zeros = found.below ? found.value : kMaxZeroPlanes;
        }
        if (*zeros == kMaxZeroPlanes) in.reject("gives a code-block too many zero bit-planes");
        LengthReader(in, {}, row + x, out).read(style, blocks[x]);
        blocks[x].zero_planes = u8(*zeros);
        band.has_data = true;
      }
      next_y = 0;
      ++x;
    }
    y = std::max(next_y, y + 1);
  }
}

// T.800 B.10.8. Returns the bytes after the header.
Bytes PrecinctStore::read_header(const TileGeometry& geometry, const PacketId& packet, u32& first_band,
                                 Bytes bytes, WorkAllowance& allowance) {
  constexpr u8 kIsNotEmpty = 0x80;
  if (!bytes.empty() && !(bytes[0] & kIsNotEmpty)) return bytes.subspan(1);  // a zero-length packet (B.10.3)
  HeaderBits::Source source{bytes};
  HeaderBits in(source);
  in.refill();
  if (in.bits(1) == 0) return in.finish();
  if (first_band == kNoBands) first_band = add_precinct(geometry, packet, allowance);
  const Resolution& resolution = geometry.resolutions()[packet.resolution];
  ContributionCursor out(contributions_, used_);
  for (PrecinctBand& band : std::span(bands_).subspan(first_band, resolution.subband_count())) {
    if (!band.blocks.empty()) read_band(in, band, packet.layer, resolution.style, out);
  }
  used_ = out.used();
  return in.finish();
}

u32 PrecinctStore::add_precinct(const TileGeometry& geometry, const PacketId& packet,
                                WorkAllowance& allowance) {
  const Resolution& resolution = geometry.resolutions()[packet.resolution];
  const bool is_only_one = resolution.precincts.count() == 1;
  const Area cell = is_only_one ? Area() : resolution.cell_of(packet.precinct);
  const auto first = u32(bands_.size());
  u64 block_count = blocks_.size();
  u64 node_count = nodes_.size();
  for (const Subband& subband : geometry.subbands(resolution)) {
    const Area blocks = is_only_one ? subband.blocks
                                    : subband.blocks.covered_by(cell, resolution.precinct_blocks_x_log2(),
                                                                resolution.precinct_blocks_y_log2());
    bands_.push_back({blocks, u32(block_count), u32(node_count), 0, false});
    if (blocks.empty()) continue;
    block_count += blocks.count();
    node_count += TagTrees::node_count(blocks.width(), blocks.height());
  }
  check_limit(block_count, limits::kBlocksInTile, "code-blocks in a tile");
  allowance.charge(block_count - blocks_.size());
  blocks_.resize(block_count);
  nodes_.resize(node_count);
  return first;
}

void PrecinctStore::read_body(Bytes& body, bool wanted) {
  Bytes rest = body;
  std::size_t next = kept_;
  for (; next < used_ && contributions_[next].length <= rest.size(); ++next) {
    Contribution& contribution = contributions_[next];
    contribution.data = rest.data();
    rest = rest.subspan(contribution.length);
    if (wanted) {
      contribution.previous = std::exchange(blocks_[contribution.block].last_contribution, u32(next));
    }
  }
  body = rest;
  if (wanted) kept_ = next;
  if (next < used_) fail(Code::truncated, "a packet runs past the end of its tile-part");
}

}  // namespace jp2cuda
