#include "core/codestream/markers.h"

#include <cstring>

#include "core/base/pair_search.h"

namespace jp2cuda {
namespace {

// A segment's code and end, from its first four bytes. `head` starts at `at`, in data of `size` bytes.
std::optional<Segment> measure_segment(Bytes head, u64 at, u64 size) {
  if (head.size() < 2) return std::nullopt;
  const auto code = u16(big_endian(head, 0, 2));
  if (code < 0xFF01 || code == 0xFFFF || code == marker::kSoc) return Segment{0, {}, at};
  const bool reserved_bare = code >= 0xFF30 && code <= 0xFF3F;
  if (reserved_bare || code == marker::kSot || code == marker::kSod || code == marker::kEoc) {
    return Segment{code, {}, at + 2};
  }
  if (head.size() < 4) return std::nullopt;
  const std::size_t length = big_endian(head, 2, 2);
  if (length < 2) return Segment{0, {}, at};
  if (at + 2 + length > size) return std::nullopt;
  return Segment{code, {}, at + 2 + length};
}

// Whether this is a byte of Nsop, the packet counter of an SOP marker segment (A.8.1).
bool is_in_sop(ByteWindow& bytes, u64 at) {
  return (at >= 5 && has_marker(bytes, at - 5, marker::kSop)) ||
         (at >= 4 && has_marker(bytes, at - 4, marker::kSop));
}

}  // namespace

// Lsiz must agree with Csiz (A.5.1).
bool starts_codestream(Bytes bytes, std::size_t at) {
  constexpr std::size_t kFixedSizBytes = 38;
  return has_marker(bytes, at, marker::kSoc) && has_marker(bytes, at + 2, marker::kSiz) &&
         at + kCodestreamSignatureBytes <= bytes.size() &&
         big_endian(bytes, at + 4, 2) == kFixedSizBytes + 3 * big_endian(bytes, at + 40, 2);
}

std::optional<Segment> read_segment(Bytes bytes, std::size_t at) {
  auto segment = measure_segment(bytes.subspan(std::min(at, bytes.size())), at, bytes.size());
  if (segment && segment->end >= at + 4) segment->body = bytes.subspan(at + 4, segment->end - at - 4);
  return segment;
}

std::optional<Segment> reread_segment(Bytes header, std::size_t at) {
  const std::optional<Segment> segment = read_segment(header, at);
  if (segment && segment->code == 0) fail(Code::invalid, "the file changed while it was being read");
  return segment;
}

std::optional<Segment> skip_segment(ByteWindow& bytes, u64 at) {
  return measure_segment(bytes.peek(at, 4), at, bytes.size());
}

std::size_t header_extent(Bytes head, std::size_t at) {
  for (;;) {
    const auto segment = measure_segment(head.subspan(std::min(at, head.size())), at, ~u64(0));
    if (!segment) return at + 4;
    const u16 code = segment->code;
    if (code == 0 || code == marker::kSot || code == marker::kSod || code == marker::kEoc) return at + 2;
    at = segment->end;
  }
}

// The longer a header has proved, the further it reads ahead.
void prefetch_headers(const ByteSource& source, std::vector<ByteRange> ranges, std::size_t first_segment,
                      u64 read_ahead) {
  constexpr u64 kMaxSegmentBytes = 64 << 10;
  while (!ranges.empty()) {
    std::vector<ByteRange> wanted;
    std::erase_if(ranges, [&](const ByteRange& range) {
      const SharedBytes head = source.held(range);
      const u64 held = head.bytes.size();
      const u64 extent = header_extent(head.bytes, first_segment);
      if (extent <= held || held == range.length) return true;
      const u64 ahead = std::max({read_ahead, std::min(held, kMaxSegmentBytes), held / 8});
      wanted.push_back({range.offset, std::min(extent + ahead, range.length)});
      return false;
    });
    source.prefetch(wanted, false);
  }
}

// Packet data never holds 0xFF followed by more than 0x8F, except in the counter of an SOP segment.
u64 find_delimiter(ByteWindow& bytes, u64 from, u64 to) {
  for (u64 at = from; at < to;) {
    const Bytes ahead = bytes.peek(at, 1, ByteWindow::kSearchReadAhead);
    const std::size_t count = std::min<u64>(ahead.size(), to - at);
    if (count == 0) break;
    at += find_pair(ahead.first(count), [](auto first, auto second) {
      return (first == 0xFF) &
             ((second == u8(marker::kSot)) | (second == u8(marker::kSoc)) | (second == u8(marker::kEoc)));
    });
    const Bytes here = bytes.peek(at, kCodestreamSignatureBytes);
    if (starts_tile_part(here, 0) || starts_codestream(here, 0) ||
        (has_marker(here, 0, marker::kEoc) && !is_in_sop(bytes, at))) {
      return at;
    }
    ++at;
  }
  return to;
}

std::size_t find_sop(Bytes bytes, std::size_t from) {
  const auto is_sop = [](auto first, auto second) {
    return (first == 0xFF) & (second == (marker::kSop & 0xFF));
  };
  for (std::size_t at = from; at + marker::kSopBytes <= bytes.size(); ++at) {
    at += find_pair(bytes.subspan(at), is_sop);
    if (packet_number_at(bytes, at)) return at;
  }
  return bytes.size();
}

}  // namespace jp2cuda
