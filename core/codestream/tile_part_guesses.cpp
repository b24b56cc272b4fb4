#include "core/codestream/tile_part_guesses.h"

namespace jp2cuda {
namespace {

constexpr u64 kMinTilePartBytes = marker::kSotBytes + 2;

}  // namespace

TilePartGuesses::Tile& TilePartGuesses::add(u32 tile, u64 length) {
  Tile& known = tiles_[tile];
  known.places.push_back({{next_, length}, count_++});
  next_ += length;
  return known;
}

// After Ztlm, Stlm gives the widths of each entry's tile number and length. Without numbers, each tile has
// one tile-part, and they are in order.
bool TilePartGuesses::add_listed(Bytes segment) {
  const std::size_t number_bytes = segment[1] >> 4 & 3;
  const std::size_t length_bytes = segment[1] & 0x40 ? 4 : 2;
  ByteReader in(segment.subspan(2), "TLM");
  if (number_bytes > 2 || in.left() % (number_bytes + length_bytes) != 0) return false;
  while (in.left() > 0) {
    const u32 tile = number_bytes > 0 ? u32(in.number(number_bytes)) : count_;
    const u64 length = in.number(length_bytes);
    if (length < kMinTilePartBytes) return false;
    add(tile, length);
  }
  return true;
}

std::optional<TilePartGuesses> TilePartGuesses::from_tlm(Bytes main_header, ByteWindow& codestream,
                                                         u64 offset) {
  std::vector<Bytes> segments;
  for (auto next = reread_segment(main_header, 2); next; next = reread_segment(main_header, next->end)) {
    if (next->code == marker::kTlm && next->body.size() >= 2) segments.push_back(next->body);
  }
  std::ranges::stable_sort(segments, {}, [](Bytes segment) { return segment[0]; });
  TilePartGuesses guesses(offset + main_header.size());
  for (const Bytes segment : segments) {
    if (!guesses.add_listed(segment) || guesses.next_ - offset > codestream.size()) return std::nullopt;
  }
  if (segments.empty() || !has_marker(codestream, guesses.next_ - offset, marker::kEoc)) return std::nullopt;
  return guesses;
}

std::vector<TilePartPlace> TilePartGuesses::of_tile(u32 tile) const {
  const auto found = tiles_.find(tile);
  return found == tiles_.end() ? std::vector<TilePartPlace>() : found->second.places;
}

std::vector<TilePartPlace> TilePartGuesses::hop_to(u32 tile, const ByteSource& source, u64 limit) {
  const u64 read_ahead = std::min<u64>(source.request_cost(), ByteWindow::kSearchReadAhead);
  ByteWindow bytes(source, {0, limit});
  const Tile& wanted = tiles_[tile];
  while (!at_eoc_ && (wanted.stated_count == 0 || wanted.places.size() < wanted.stated_count)) {
    const Bytes head = bytes.peek(next_, marker::kSotBytes, read_ahead);
    at_eoc_ = has_marker(head, 0, marker::kEoc);
    if (at_eoc_) break;
    if (head.size() < marker::kSotBytes || !starts_tile_part(head, 0)) return {};
    const Sot sot(head);
    const bool runs_to_eoc = sot.length == 0 && has_marker(bytes, limit - 2, marker::kEoc);
    const u64 length = runs_to_eoc ? limit - 2 - next_ : sot.length;
    if (length < kMinTilePartBytes || length > limit - next_) return {};
    Tile& known = add(sot.tile, length);
    known.stated_count = std::max<u32>(known.stated_count, sot.count);
  }
  return wanted.places;
}

}  // namespace jp2cuda
