#include "core/codestream/codestream.h"

#include <cstring>
#include <utility>

namespace jp2cuda {
namespace {

// Appends the bodies of PPM or PPT segments in the order of their indices, Zppm or Zppt (A.7.4, A.7.5).
void append_joined(std::vector<Bytes> segments, std::vector<u8>& joined) {
  std::erase_if(segments, [](Bytes segment) { return segment.empty(); });
  std::stable_sort(segments.begin(), segments.end(), [](Bytes a, Bytes b) { return a[0] < b[0]; });
  for (const Bytes segment : segments) joined.insert(joined.end(), segment.begin() + 1, segment.end());
}

bool ends_main_header(u16 code) { return code == marker::kSot || code == marker::kEoc; }

}  // namespace

bool TilePart::append_packed_headers(std::vector<u8>& headers) const {
  std::vector<Bytes> ppt;
  for (auto segment = reread_segment(header, 0); segment; segment = reread_segment(header, segment->end)) {
    if (segment->code == marker::kPpt) ppt.push_back(segment->body);
  }
  headers.insert(headers.end(), ppm_share.begin(), ppm_share.end());
  append_joined(ppt, headers);
  return !ppt.empty();
}

void TileData::cut(std::size_t part, u64 bytes) {
  for (TilePart& each : std::span(parts).subspan(part)) each.body = each.body.first(std::exchange(bytes, 0));
  has_end_marker = false;
}

// The tiles of a slide, and most videos' frames, repeat one main header.
Codestream::Codestream(const ByteSource& source, const ByteRange& range)
    : source_(source.for_work()), range_(range) {
  constexpr std::size_t kMaxSharedBytes = 1024;
  thread_local std::shared_ptr<const Parsed> last;
  if (!share_main_header(last)) {
    const std::shared_ptr<Parsed> parsed = read_main_header(source);
    parsed_ = parsed;
    check_main_header();
    parsed->parameters.resolve(parsed->parameters);
    if (in_memory() && !has_packed_headers_ && main_header().size() <= kMaxSharedBytes) {
      parsed->bytes.assign(main_header().begin(), main_header().end());
      last = parsed;
    }
  }
  ByteWindow bytes(source, range_);
  if (in_memory()) {
    index_.build(bytes, main_header().size(), size().tile_count());
  } else {
    listed_ = TilePartGuesses::from_tlm(main_header(), bytes, range_.offset);
  }
  share_packed_headers();
}

bool Codestream::share_main_header(const std::shared_ptr<const Parsed>& other) {
  if (!other || !in_memory()) return false;
  const Bytes all = source_.read(range_).bytes;
  const std::size_t length = other->bytes.size();
  if (!starts_tile_part(all, length) || std::memcmp(all.data(), other->bytes.data(), length) != 0) {
    return false;
  }
  main_header_.bytes = all.first(length);
  parsed_ = other;
  return true;
}

std::shared_ptr<Codestream::Parsed> Codestream::read_main_header(const ByteSource& source) {
  constexpr u64 kReadAhead = 16 << 10;
  if (!in_memory()) prefetch_headers(source, {range_}, 2, kReadAhead);
  ByteWindow bytes(source, range_);
  if (bytes.size() >= 4 && !(has_marker(bytes, 0, marker::kSoc) && has_marker(bytes, 2, marker::kSiz))) {
    fail(Code::invalid, "the codestream does not start with SOC and SIZ, at byte ", range_.offset);
  }
  u64 length = std::min<u64>(2, bytes.size());
  auto last = skip_segment(bytes, length);
  for (; last && last->code != 0 && !ends_main_header(last->code); last = skip_segment(bytes, length)) {
    length = last->end;
  }
  main_header_ = source.read({range_.offset, length});

  const auto parsed = std::make_shared<Parsed>();
  std::vector<Bytes> ppm;
  for (std::size_t at = 2; at < length;) {
    const Segment segment = read_segment(main_header(), at).value_or(Segment{});
    if (segment.code == 0) fail(Code::invalid, "the file changed while it was being read");
    if (at == 2) parsed->size = ImageSize::parse(segment.body);
    if (segment.code == marker::kPpm) ppm.push_back(segment.body);
    parsed->parameters.read(segment, parsed->size.components.size());
    at = segment.end;
  }
  if (!last) {
    fail(Code::truncated, "truncated: the data ends inside the main header, at byte ", end_of(range_));
  }
  if (last->code == 0) fail(Code::invalid, "main header: no marker at byte ", range_.offset + length);
  has_packed_headers_ = !ppm.empty();
  if (has_packed_headers_) append_joined(std::move(ppm), packed_headers_);
  return parsed;
}

void Codestream::check_main_header() const {
  constexpr u16 kPart2 = 0x8000;
  constexpr u16 kPart2Features = 0x0D1F;  // all but those that DFS, ATK and NLT segments describe
  if ((size().capabilities & kPart2) && (size().capabilities & kPart2Features)) {
    fail(Code::unsupported, "the Part 2 extensions that Rsiz ", hex(size().capabilities),
         " asks for are not supported");
  }
  if (!parameters().coding) fail(Code::invalid, "the main header has no COD segment");
  if (!parameters().quantization) fail(Code::invalid, "the main header has no QCD segment");
  for (u32 c = 0; c < size().components.size() && !parameters().point_transforms.empty(); ++c) {
    if (is_sign_magnitude(c) &&
        parse_depth(parameters().point_transform(c).depth).depth != size().components[c].depth) {
      fail(Code::unsupported, "a non-linear point transform changes the depth of component ", c);
    }
  }
}

// With no negative samples, the transform does nothing.
bool Codestream::is_sign_magnitude(u32 component) const {
  return size().components[component].is_signed && parameters().point_transform(component).sign_magnitude;
}

// Each tile-part's packet headers follow their length, Nppm (A.7.4).
void Codestream::share_packed_headers() {
  const u64 max_tile_parts = (range_.length - main_header().size()) / marker::kSotBytes;
  for (Bytes rest = packed_headers_; rest.size() >= 4 && ppm_shares_.size() < max_tile_parts;) {
    ppm_shares_.push_back(rest.subspan(4, std::min<u64>(big_endian(rest, 0, 4), rest.size() - 4)));
    rest = rest.subspan(4 + ppm_shares_.back().size());
  }
}

Bytes Codestream::ppm_share(u32 position) const {
  return position < ppm_shares_.size() ? ppm_shares_[position] : Bytes();
}

const TilePartIndex& Codestream::index(const ByteSource& source) const {
  if (in_memory()) return index_;
  Located& located = located_.get();
  const std::unique_lock lock = source.lock(located.mutex);
  if (!located.index) {
    ByteWindow bytes(source, range_);
    TilePartIndex built;
    built.build(bytes, main_header().size(), size().tile_count());
    located.index = std::move(built);
  }
  return *located.index;
}

bool Codestream::is_indexed() const {
  if (in_memory()) return true;
  Located& located = located_.get();
  const std::unique_lock lock(located.mutex, std::try_to_lock);  // its holder may be waiting for a reader
  return lock && located.index;
}

// What is found on the way is kept, so decoding does not search again.
std::vector<u32> Codestream::missing_tiles(std::vector<u32> tiles, bool may_search,
                                           const ByteSource& source) const {
  if (!may_search && !listed_ && !is_indexed()) return {};
  std::erase_if(tiles, [&](u32 tile) {
    return (!in_memory() && !locate_tile(tile, source).empty()) || !index(source).of_tile(tile).empty();
  });
  return tiles;
}

u64 Codestream::end(const ByteSource& source) const {
  return listed_ ? listed_->end() : range_.offset + index(source).end();
}

Bytes Codestream::bytes_around(std::span<const u32> tiles) const {
  u64 start = range_.length;
  u64 end = 0;
  for (const u32 tile : tiles) {
    for (const TilePartIndex::Entry& entry : index_.of_tile(tile)) {
      start = std::min(start, entry.start);
      end = std::max(end, entry.end);
    }
  }
  return start < end ? Bytes(main_header().data() + start, end - start) : Bytes();
}

std::vector<TilePartPlace> Codestream::locate_tile(u32 tile, const ByteSource& source) const {
  Located& located = located_.get();
  const std::unique_lock lock = source.lock(located.mutex);
  if (located.index) {
    std::vector<TilePartPlace> places;
    for (const TilePartIndex::Entry& entry : located.index->of_tile(tile)) {
      if (entry.ends_in_zeros) return {};
      places.push_back({{range_.offset + entry.start, entry.end - entry.start}, entry.position});
    }
    return places;
  }
  if (listed_) return listed_->of_tile(tile);
  if (!located.hops) located.hops.emplace(range_.offset + main_header().size());
  return located.hops->hop_to(tile, source, end_of(range_));
}

std::optional<TilePart> Codestream::tile_part_at(const TilePartPlace& place, u32 tile, u32 index,
                                                 const SharedBytes& bytes) const {
  const Bytes head = bytes.bytes;
  const std::size_t body = header_extent(head, marker::kSotBytes);
  if (!starts_tile_part(head, 0) || body > head.size() || !has_marker(head, body - 2, marker::kSod)) {
    return {};
  }
  const Sot sot(head);
  if (sot.tile != tile || sot.index != index || (sot.length != place.range.length && sot.length != 0)) {
    return {};
  }
  return TilePart{.tile = tile,
                  .index = sot.index,
                  .count = sot.count,
                  .header = head.first(body - 2).subspan(marker::kSotBytes),
                  .body = head.subspan(body),
                  .ppm_share = ppm_share(place.position),
                  .body_offset = place.range.offset + body,
                  .owner = bytes.owner};
}

// Tile-parts that follow each other in the file are read as one range.
TileData Codestream::read_tile(u32 tile, const ByteSource& source) const {
  const TilePartIndex& all = index(source);
  const auto entries = all.of_tile(tile);
  std::vector<TilePart> parts;
  parts.reserve(entries.size());
  while (parts.size() < entries.size()) {
    const std::size_t first = parts.size();
    std::size_t last = first;
    while (last + 1 < entries.size() && entries[last + 1].start == entries[last].end) ++last;
    const u64 start = entries[first].start;
    const SharedBytes run = source.read({range_.offset + start, entries[last].end - start});
    const auto between = [&](u64 from, u64 to) { return run.bytes.subspan(from - start, to - from); };

    for (const TilePartIndex::Entry& entry : entries.subspan(first, last + 1 - first)) {
      const u64 header = entry.start + marker::kSotBytes;
      parts.push_back({.tile = tile,
                       .index = entry.index,
                       .count = entry.count,
                       .length_wrong = entry.length_wrong,
                       .has_length = entry.has_length,
                       .padding = entry.padding,
                       .ends_in_zeros = entry.ends_in_zeros,
                       .header = between(header, std::max(header, entry.body - 2)),
                       .body = between(entry.body, entry.end),
                       .ppm_share = ppm_share(entry.position),
                       .body_offset = range_.offset + entry.body,
                       .owner = run.owner});
    }
  }
  return {std::move(parts), all.lacks_tile_parts(tile) || all.has_gaps(), all.has_end_marker()};
}

}  // namespace jp2cuda
