#include "core/codestream/tile_part_index.h"

#include <bitset>
#include <numeric>

namespace jp2cuda {
namespace {

using Entry = TilePartIndex::Entry;

bool belongs_in_header(u16 code) {
  return code != 0 && code != marker::kSod && code != marker::kSot && code != marker::kEoc;
}

bool ends_tile_part(ByteWindow& bytes, u64 at) {
  const Bytes next = bytes.peek(at, 4);
  return at == bytes.size() || starts_tile_part(next, 0) || has_marker(next, 0, marker::kEoc);
}

// Zeros stand in the place of the marker that should end it. If there is no such place, they end the file.
bool ends_in_zeros(ByteWindow& bytes, const Entry& part) {
  constexpr u64 kLastOfLsot = 3;  // they may begin anywhere in what an SOT is known by
  const u64 place = part.end - part.padding;
  if (part.padding >= 2) {
    return has_marker(bytes, place, 0) ||
           (bytes.peek(place, 1).front() == 0xFF && has_marker(bytes, place + kLastOfLsot, 0));
  }
  return part.end == bytes.size() && part.end >= part.body + 2 && has_marker(bytes, part.end - 2, 0);
}

// Reads the SOT segment at `part.start` and finds the body. Returns where to look for the next tile-part.
u64 locate_tile_part(ByteWindow& bytes, Entry& part, bool search_body) {
  const Sot sot(bytes.peek(part.start, marker::kSotBytes));
  part.tile = sot.tile;
  part.index = sot.index;
  part.count = sot.count;
  const u64 stated_end = part.start + sot.length;

  u64 at = part.body = part.end = part.start + marker::kSotBytes;
  auto segment = skip_segment(bytes, at);
  for (; segment && belongs_in_header(segment->code); segment = skip_segment(bytes, at)) at = segment->end;
  if (!segment || segment->code != marker::kSod) {
    part.length_wrong = stated_end != at;
    return find_delimiter(bytes, at, bytes.size());
  }

  part.body = segment->end;
  part.end = stated_end;
  if (stated_end < part.body || !ends_tile_part(bytes, stated_end)) {
    part.end = find_delimiter(bytes, part.body, bytes.size());
    part.length_wrong = sot.length != 0;
  } else if (search_body) {
    const u64 found = find_delimiter(bytes, part.body, stated_end);
    if (starts_tile_part(bytes, found)) part.end = found;
  }
  part.has_length = part.body <= stated_end && stated_end <= part.end;
  if (part.has_length) part.padding = part.end - stated_end;
  part.ends_in_zeros = ends_in_zeros(bytes, part);
  return part.end;
}

// TPsot gives the order only if it numbers the n tile-parts from 0 to n - 1. Otherwise the file's stands, and
// it returns false.
bool order_by_index(std::span<Entry> parts) {
  std::bitset<256> seen;
  for (const Entry& part : parts) {
    if (part.index >= parts.size() || seen[part.index]) return false;
    seen[part.index] = true;
  }
  std::sort(parts.begin(), parts.end(), [](const Entry& a, const Entry& b) { return a.index < b.index; });
  return true;
}

}  // namespace

void TilePartIndex::build(ByteWindow& codestream, u64 start, u32 tile_count) {
  entries_.reserve(std::min<u64>(tile_count, codestream.size() / marker::kSotBytes));
  walk(codestream, start, tile_count, false);

  // A false Psot may still lead to a marker, past tile-parts that then seem to be missing.
  for (u32 tile = 0; tile < tile_count; ++tile) {
    if (lacks_tile_parts(tile)) return walk(codestream, start, tile_count, true);
  }
}

bool TilePartIndex::lacks_tile_parts(u32 tile) const {
  const auto parts = of_tile(tile);
  return parts.empty() || std::any_of(parts.begin(), parts.end(), [&](const Entry& part) {
           return part.count > parts.size() || (part.index > parts.size() && part.count != parts.size());
         });
}

void TilePartIndex::walk(ByteWindow& codestream, u64 start, u32 tile_count, bool search_bodies) {
  entries_.clear();
  has_gaps_ = false;
  u32 position = 0;
  u64 at = start;
  while (at + marker::kSotBytes <= codestream.size()) {
    if (starts_tile_part(codestream, at)) {
      Entry part{.start = at, .position = position++};
      at = locate_tile_part(codestream, part, search_bodies);
      has_gaps_ |= part.padding + (at - part.end) > marker::kSotBytes;
      if (part.tile < tile_count) entries_.push_back(part);
    } else if (has_marker(codestream, at, marker::kEoc) || starts_codestream(codestream, at)) {
      break;
    } else {
      at = find_delimiter(codestream, at + 1, codestream.size());
      has_gaps_ = true;
    }
  }
  has_end_marker_ = has_marker(codestream, at, marker::kEoc);
  end_ = has_end_marker_ ? at + 2 : at;
  if (!entries_.empty() && entries_.back().end == codestream.size() && entries_.back().length_wrong &&
      !entries_.back().has_length) {
    cut_tile_ = entries_.back().tile;
  }
  group_by_tile(tile_count);
}

void TilePartIndex::group_by_tile(u32 tile_count) {
  const auto by_tile = [](const Entry& a, const Entry& b) { return a.tile < b.tile; };
  has_tiles_in_order_ = std::is_sorted(entries_.begin(), entries_.end(), by_tile);
  if (!has_tiles_in_order_) std::stable_sort(entries_.begin(), entries_.end(), by_tile);
  first_entries_.assign(tile_count + 1, 0);
  for (const Entry& part : entries_) ++first_entries_[part.tile + 1];
  has_every_tile_ = std::find(first_entries_.begin() + 1, first_entries_.end(), 0) == first_entries_.end();
  std::partial_sum(first_entries_.begin(), first_entries_.end(), first_entries_.begin());
  for (u32 tile = 0; tile < tile_count; ++tile) {
    const u32 count = first_entries_[tile + 1] - first_entries_[tile];
    if (count > 1) has_gaps_ |= !order_by_index(std::span(entries_).subspan(first_entries_[tile], count));
  }
}

}  // namespace jp2cuda
