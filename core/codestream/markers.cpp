#include "core/codestream/markers.h"

#include <cstring>

namespace jp2cuda {

bool starts_codestream(Bytes bytes, std::size_t at) {
  constexpr std::size_t kFixedSizBytes = 38;
  return has_marker(bytes, at, marker::kSoc) && has_marker(bytes, at + 2, marker::kSiz) &&
         at + kCodestreamSignatureBytes <= bytes.size() &&
         big_endian(bytes, at + 4, 2) == kFixedSizBytes + 3 * big_endian(bytes, at + 40, 2);
}

std::optional<Segment> read_segment(Bytes bytes, std::size_t at) {
  if (at + 2 > bytes.size()) return std::nullopt;
  const auto code = u16(big_endian(bytes, at, 2));
  if (code < 0xFF01 || code == 0xFFFF || code == marker::kSoc) return Segment{0, {}, at};
  const bool reserved_bare = code >= 0xFF30 && code <= 0xFF3F;
  if (reserved_bare || code == marker::kSot || code == marker::kSod || code == marker::kEoc) {
    return Segment{code, {}, at + 2};
  }
  if (at + 4 > bytes.size()) return std::nullopt;
  const std::size_t length = big_endian(bytes, at + 2, 2);
  if (length < 2) return Segment{0, {}, at};
  if (at + 2 + length > bytes.size()) return std::nullopt;
  return Segment{code, bytes.subspan(at + 4, length - 2), at + 2 + length};
}

// Packet data never holds 0xFF followed by more than 0x8F, except in the counter of an SOP segment.
std::size_t find_delimiter(Bytes bytes, std::size_t from) {
  for (std::size_t at = from; at < bytes.size(); ++at) {
    const auto* found = static_cast<const u8*>(std::memchr(&bytes[at], 0xFF, bytes.size() - at));
    if (!found) break;
    at = found - bytes.data();
    if (starts_tile_part(bytes, at) || starts_codestream(bytes, at)) return at;
    const bool in_sop = (at >= 4 && has_marker(bytes, at - 4, marker::kSop)) ||
                        (at >= 5 && has_marker(bytes, at - 5, marker::kSop));
    if (has_marker(bytes, at, marker::kEoc) && !in_sop) return at;
  }
  return bytes.size();
}

}  // namespace jp2cuda
