#include "core/codestream/codestream.h"

#include <bitset>
#include <numeric>

namespace jp2cuda {
namespace {

// Takes one tile-part's share off the front of the joined PPM data.
Bytes take_packed_headers(Bytes& rest) {
  if (rest.size() < 4) return {};
  const Bytes share = rest.subspan(4, std::min<u64>(big_endian(rest, 0, 4), rest.size() - 4));
  rest = rest.subspan(4 + share.size());
  return share;
}

// Appends the bodies of PPM or PPT segments in the order of their index bytes.
void append_joined(std::vector<Bytes> segments, std::vector<u8>& joined) {
  std::erase_if(segments, [](Bytes segment) { return segment.empty(); });
  std::stable_sort(segments.begin(), segments.end(), [](Bytes a, Bytes b) { return a[0] < b[0]; });
  for (const Bytes segment : segments) joined.insert(joined.end(), segment.begin() + 1, segment.end());
}

}  // namespace

bool TilePart::append_packed_headers(std::vector<u8>& headers) const {
  std::vector<Bytes> ppt;
  for (auto segment = read_segment(header, 0); segment; segment = read_segment(header, segment->end)) {
    if (segment->code == marker::kPpt) ppt.push_back(segment->body);
  }
  headers.insert(headers.end(), ppm_share.begin(), ppm_share.end());
  append_joined(ppt, headers);
  return !ppt.empty();
}

Codestream::Codestream(Bytes bytes, Bytes file) : bytes_(bytes), file_(file) {
  read_main_header();
  index_tile_parts(false);
  if (has_gaps()) index_tile_parts(true);
}

void Codestream::read_main_header() {
  if (bytes_.size() >= 4 && !(has_marker(bytes_, 0, marker::kSoc) && has_marker(bytes_, 2, marker::kSiz))) {
    fail(Code::invalid, "the codestream does not start with SOC and SIZ, at byte ", offset_of(bytes_.data()));
  }
  std::vector<Bytes> ppm;
  std::size_t at = 2;
  for (;;) {
    const auto segment = read_segment(bytes_, at);
    if (!segment) {
      fail(Code::truncated, "truncated: the data ends inside the main header, at byte ",
           offset_of(bytes_.data()) + bytes_.size());
    }
    if (segment->code == marker::kSot || segment->code == marker::kEoc) break;
    if (segment->code == 0) fail(Code::invalid, "main header: no marker at byte ", offset_of(&bytes_[at]));
    if (at == 2) size_ = ImageSize::parse(segment->body);
    if (segment->code == marker::kPpm) ppm.push_back(segment->body);
    parameters_.read(*segment, size_.components.size());
    at = segment->end;
  }
  main_header_bytes_ = at;
  has_packed_headers_ = !ppm.empty();
  append_joined(std::move(ppm), packed_headers_);

  constexpr u16 kPart2 = 0x8000;
  constexpr u16 kPart2Features = 0x0FFF;
  if ((size_.capabilities & kPart2) && (size_.capabilities & kPart2Features)) {
    fail(Code::unsupported, "the Part 2 extensions that Rsiz ", hex(size_.capabilities),
         " asks for are not supported");
  }
  if (!parameters_.coding) fail(Code::invalid, "the main header has no COD segment");
  if (!parameters_.quantization) fail(Code::invalid, "the main header has no QCD segment");
}

// Counts and lengths are often wrong in real files, so none is trusted further than it can be checked. What
// is really missing shows later, as a tile that runs out of packets.
void Codestream::index_tile_parts(bool search_all) {
  parts_.clear();
  Bytes packed = packed_headers_;
  std::size_t at = main_header_bytes_;
  while (at + marker::kSotBytes <= bytes_.size() && !has_marker(bytes_, at, marker::kEoc) &&
         !starts_codestream(bytes_, at)) {
    if (!starts_tile_part(bytes_, at)) {
      at = find_delimiter(bytes_, at);
      continue;
    }
    TilePart part;
    at = read_tile_part(at, part, search_all);
    part.ppm_share = take_packed_headers(packed);
    if (part.tile < size_.tile_count()) parts_.push_back(part);
  }
  has_end_marker_ = has_marker(bytes_, at, marker::kEoc);
  group_by_tile();
}

// A false length may still lead to a marker, past tile-parts that then seem to be missing.
bool Codestream::has_gaps() const {
  for (u32 tile = 0; tile < size_.tile_count(); ++tile) {
    if (lacks_tile_parts(tile)) return true;
  }
  return false;
}

bool Codestream::lacks_tile_parts(u32 tile) const {
  const auto parts = tile_parts(tile);
  return parts.empty() || std::any_of(parts.begin(), parts.end(), [&](const TilePart& part) {
           return part.count > parts.size() || part.index > parts.size();
         });
}

// Returns where it ends.
std::size_t Codestream::read_tile_part(std::size_t start, TilePart& part, bool search_all) const {
  ByteReader sot(bytes_.subspan(start + 4), "SOT");
  part.tile = sot.word16();
  const std::size_t length = sot.word32();
  part.index = sot.byte();
  part.count = sot.byte();

  const std::size_t header = start + marker::kSotBytes;
  std::size_t at = header;
  auto segment = read_segment(bytes_, at);
  const auto in_header = [](u16 code) {
    return code != 0 && code != marker::kSod && code != marker::kSot && code != marker::kEoc;
  };
  for (; segment && in_header(segment->code); segment = read_segment(bytes_, at)) at = segment->end;
  if (!segment || segment->code != marker::kSod) {
    part.length_wrong = start + length != at;
    return find_delimiter(bytes_, at);
  }
  part.header = bytes_.subspan(header, at - header);

  const std::size_t body = segment->end;
  std::size_t end = start + length;
  const bool confirmed = end >= body && (end == bytes_.size() || starts_tile_part(bytes_, end) ||
                                         has_marker(bytes_, end, marker::kEoc));
  if (!confirmed) {
    end = find_delimiter(bytes_, body);
    part.length_wrong = length != 0;
  } else if (search_all) {
    const std::size_t found = find_delimiter(bytes_.first(end), body);
    if (starts_tile_part(bytes_, found)) end = found;
  }
  part.body = bytes_.subspan(body, end - body);
  return end;
}

void Codestream::group_by_tile() {
  const auto by_tile = [](const TilePart& a, const TilePart& b) { return a.tile < b.tile; };
  if (!std::is_sorted(parts_.begin(), parts_.end(), by_tile)) {
    std::stable_sort(parts_.begin(), parts_.end(), by_tile);
  }
  first_parts_.assign(size_.tile_count() + 1, 0);
  for (const TilePart& part : parts_) ++first_parts_[part.tile + 1];
  std::partial_sum(first_parts_.begin(), first_parts_.end(), first_parts_.begin());

  // Tile-part indices decide the order if they are all different. Otherwise the file's order stands.
  for (u32 tile = 0; tile < size_.tile_count(); ++tile) {
    const auto begin = parts_.begin() + first_parts_[tile];
    const auto end = parts_.begin() + first_parts_[tile + 1];
    std::bitset<256> seen;
    for (auto part = begin; part != end; ++part) seen.set(part->index);
    if (i64(seen.count()) == end - begin) {
      std::sort(begin, end, [](const TilePart& a, const TilePart& b) { return a.index < b.index; });
    }
  }
}

}  // namespace jp2cuda
