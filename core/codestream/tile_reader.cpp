#include "core/codestream/tile_reader.h"

namespace jp2cuda {

void TileReader::read(const Codestream& codestream, u32 tile, const Selection& selection,
                      WorkAllowance& allowance) {
  codestream_ = &codestream;
  tile_ = tile;
  present_ = false;
  end_of_whole_packets_ = nullptr;
  damage_.clear();
  later_parts_ = codestream.tile_parts(tile);
  if (later_parts_.empty()) {
    damage_ = concat("tile ", tile, " is missing");
    return;
  }
  body_ = later_parts_.front().header.first(0);
  try {
    read_headers();
    geometry_.build(codestream.size(), tile, parameters(), allowance);
    blocks_.reset(geometry_);
    present_ = true;
    read_packets(selection, allowance);
  } catch (const Error& error) {
    if (error.code() != Code::invalid && error.code() != Code::truncated) throw;
    if (present_) blocks_.keep_pieces(0);
    damage_ = concat("tile ", tile, ": ", error.what());
    if (body_.data()) damage_ += concat(", at byte ", codestream.offset_of(body_.data()));
  }
}

void TileReader::read_headers() {
  own_parameters_ = {};
  packed_ = codestream_->has_packed_headers();
  packed_store_.clear();
  for (const TilePart& part : later_parts_) {
    for (auto segment = read_segment(part.header, 0); segment;
         segment = read_segment(part.header, segment->end)) {
      own_parameters_.read(*segment, codestream_->size().components.size());
    }
    packed_ |= part.append_packed_headers(packed_store_);
  }
  packed_headers_ = packed_store_;
}

void TileReader::read_packets(const Selection& selection, WorkAllowance& allowance) {
  const u32 all_layers = parameters().coding().layers;
  const u32 layers = selection.layers == 0 ? all_layers : std::min(selection.layers, all_layers);
  u64 outstanding = 0;
  for (const Resolution& resolution : geometry_.resolutions()) {
    if (resolution.levels_down >= selection.reduce) outstanding += resolution.precincts.count() * layers;
  }
  if (outstanding == 0) return;
  order_.walk(codestream_->size(), geometry_, parameters(), allowance, [&](const PacketId& packet) {
    if (!advance_to_data()) {
      if (may_end_early()) return false;
      fail(Code::truncated, "the data ends before the last packet");
    }
    const bool wanted = packet.layer < layers && packet.resolution.levels_down >= selection.reduce;
    read_packet(packet, wanted, allowance);
    return !wanted || --outstanding > 0;
  });

  // Bytes lost in transit can leave packets that still parse, but then the tile-part is too short as well.
  const bool unread = selection.reduce == 0 && layers == all_layers &&
                      std::any_of(body_.begin(), body_.end(), [](u8 byte) { return byte != 0; });
  const bool last_is_open = !codestream_->has_end_marker() && later_parts_.empty();
  if (unread && !last_is_open && has_wrong_length()) {
    fail(Code::invalid, "neither its packets nor its stated length agree with the data");
  }
}

// Moves on to the tile-part that holds the next packet. False if there is no header for one.
bool TileReader::advance_to_data() {
  for (; body_.empty() && !later_parts_.empty(); later_parts_ = later_parts_.subspan(1)) {
    if (later_parts_.front().body.data()) body_ = later_parts_.front().body;
  }
  return !(packed_ ? packed_headers_ : body_).empty();
}

// Encoders sometimes leave out a tile's last packets, so that is damage only if something else speaks of a
// loss. SOP markers do: an RTP receiver drops the packets between them that did not arrive, and mends the
// lengths.
bool TileReader::may_end_early() const {
  const Bytes first = codestream_->tile_parts(tile_).front().body;
  return codestream_->has_end_marker() && !has_wrong_length() && !codestream_->lacks_tile_parts(tile_) &&
         !first.empty() && !has_marker(first, 0, marker::kSop);
}

bool TileReader::has_wrong_length() const {
  const auto parts = codestream_->tile_parts(tile_);
  return std::any_of(parts.begin(), parts.end(), [](const TilePart& part) { return part.length_wrong; });
}

void TileReader::read_packet(const PacketId& packet, bool wanted, WorkAllowance& allowance) {
  if (starts_tile_part(body_, 0)) fail(Code::invalid, "a tile-part's length takes in the next one");
  if (has_marker(body_, 0, marker::kSop)) body_ = body_.subspan(std::min(marker::kSopBytes, body_.size()));
  Bytes& headers = packed_ ? packed_headers_ : body_;
  HeaderBits bits(headers);
  const std::span<Piece> pieces = blocks_.read_header(bits, packet, allowance);
  headers = bits.finish();
  if (has_marker(headers, 0, marker::kEph)) {
    headers = headers.subspan(2);
  } else if (parameters().coding().has_eph && !pieces.empty()) {
    fail(Code::invalid, "a packet header does not end in EPH");
  }

  std::size_t whole = 0;
  for (; whole < pieces.size() && pieces[whole].length <= body_.size(); ++whole) {
    pieces[whole].data = body_.data();
    body_ = body_.subspan(pieces[whole].length);
  }
  blocks_.keep_pieces(wanted ? whole : 0);
  if (whole < pieces.size()) fail(Code::truncated, "a packet runs past the end of its tile-part");
  if (wanted && whole > 0) end_of_whole_packets_ = body_.data();
}

}  // namespace jp2cuda
