#include "core/fallback/tidy_codestream.h"

namespace jp2cuda {
namespace {

void append(std::vector<u8>& out, u64 value, int bytes) {
  while (bytes-- > 0) out.push_back(u8(value >> (8 * bytes)));
}

void append(std::vector<u8>& out, Bytes bytes) { out.insert(out.end(), bytes.begin(), bytes.end()); }

// Copies the segments of a header that say how it is coded.
void append_segments(std::vector<u8>& out, Bytes header, std::size_t at) {
  constexpr u16 kKept[] = {marker::kSiz, marker::kCap, marker::kCod, marker::kCoc,
                           marker::kQcd, marker::kQcc, marker::kRgn, marker::kPoc};
  for (auto segment = read_segment(header, at); segment; segment = read_segment(header, at)) {
    if (std::find(std::begin(kKept), std::end(kKept), segment->code) != std::end(kKept)) {
      append(out, header.subspan(at, segment->end - at));
    }
    at = segment->end;
  }
}

void append_packed_headers(std::vector<u8>& out, Bytes headers) {
  constexpr std::size_t kMostInSegment = 0xFFFF - 3;
  for (u32 index = 0; !headers.empty(); ++index) {
    const Bytes share = headers.first(std::min(headers.size(), kMostInSegment));
    append(out, marker::kPpt, 2);
    append(out, share.size() + 3, 2);
    append(out, index, 1);
    append(out, share);
    headers = headers.subspan(share.size());
  }
}

// Later tile-parts keep their headers, which may bear on the earlier packets.
std::vector<TilePart> cut_at(const u8* end, std::span<const TilePart> whole) {
  std::vector<TilePart> parts(whole.begin(), whole.end());
  bool passed = false;
  for (TilePart& part : parts) {
    if (passed) part.body = {};
    const u8* begin = part.body.data();
    if (!end || part.body.empty() || end < begin || end > begin + part.body.size()) continue;
    part.body = part.body.first(end - begin);
    passed = true;
  }
  return parts;
}

// All of a tile goes in one tile-part.
void append_tile(std::vector<u8>& out, u32 tile, std::span<const TilePart> parts) {
  std::vector<u8> header;
  std::vector<u8> packed;
  u64 body = 0;
  for (const TilePart& part : parts) {
    append_segments(header, part.header, 0);
    part.append_packed_headers(packed);
    body += part.body.size();
  }
  append_packed_headers(header, packed);
  append(out, marker::kSot, 2);
  append(out, marker::kSotBytes - 2, 2);
  append(out, tile, 2);
  append(out, marker::kSotBytes + header.size() + 2 + body, 4);
  append(out, 0x0001, 2);  // the first of one
  append(out, header);
  append(out, marker::kSod, 2);
  for (const TilePart& part : parts) append(out, part.body);
}

}  // namespace

std::optional<TileShare> sound_share(const Codestream& codestream, u32 tile, const TileReader& reader,
                                     const Selection& selection) {
  const auto parts = codestream.tile_parts(tile);
  const auto is_empty = [](const TilePart& part) { return part.body.empty(); };
  if (!reader.present() || std::all_of(parts.begin(), parts.end(), is_empty)) return std::nullopt;
  const bool packed = reader.has_packed_headers();
  const bool may_be_cut = !codestream.has_end_marker() || reader.has_wrong_length();
  // The reader stops after the last packet that is wanted, but OpenJPEG goes on.
  const bool doubtful = may_be_cut && !packed && (selection.reduce > 0 || selection.layers > 0);
  if (reader.damage().empty() && !doubtful) return TileShare{tile};
  const u8* end = packed ? nullptr : reader.end_of_whole_packets();
  return end ? std::optional(TileShare{tile, end}) : std::nullopt;
}

std::vector<u8> tidy_codestream(const Codestream& codestream, const std::vector<TileShare>& tiles) {
  std::vector<u8> out;
  append(out, marker::kSoc, 2);
  append_segments(out, codestream.main_header(), 2);
  for (const auto& [tile, end] : tiles) append_tile(out, tile, cut_at(end, codestream.tile_parts(tile)));
  append(out, marker::kEoc, 2);
  return out;
}

}  // namespace jp2cuda
