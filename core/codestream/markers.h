// Marker codes, and finding them among a codestream's bytes.
#pragma once

#include <optional>

#include "core/codestream/byte_reader.h"

namespace jp2cuda {

namespace marker {
constexpr u16 kSoc = 0xFF4F;
constexpr u16 kCap = 0xFF50;
constexpr u16 kSiz = 0xFF51;
constexpr u16 kCod = 0xFF52;
constexpr u16 kCoc = 0xFF53;
constexpr u16 kQcd = 0xFF5C;
constexpr u16 kQcc = 0xFF5D;
constexpr u16 kRgn = 0xFF5E;
constexpr u16 kPoc = 0xFF5F;
constexpr u16 kPpm = 0xFF60;
constexpr u16 kPpt = 0xFF61;
constexpr u16 kSot = 0xFF90;
constexpr u16 kSop = 0xFF91;
constexpr u16 kEph = 0xFF92;
constexpr u16 kSod = 0xFF93;
constexpr u16 kEoc = 0xFFD9;

// Whole segments, marker included.
constexpr std::size_t kSotBytes = 12;
constexpr std::size_t kSopBytes = 6;
}  // namespace marker

inline bool has_marker(Bytes bytes, std::size_t at, u16 code) {
  return at + 2 <= bytes.size() && big_endian(bytes, at, 2) == code;
}

inline bool starts_tile_part(Bytes bytes, std::size_t at) {
  return has_marker(bytes, at, marker::kSot) && has_marker(bytes, at + 2, marker::kSotBytes - 2);
}

// A plausible SOC and SIZ. It looks at up to kCodestreamSignatureBytes.
bool starts_codestream(Bytes bytes, std::size_t at);
constexpr std::size_t kCodestreamSignatureBytes = 42;

struct Segment {
  u16 code;
  Bytes body;  // without the length field
  std::size_t end;
};

// The marker at `at`, with its segment if it has one. SOT is given as a bare marker, since it ends a header.
// Empty if the bytes end first; a code of 0 if what stands there is no marker.
std::optional<Segment> read_segment(Bytes bytes, std::size_t at);

// The first SOT, EOC or new codestream at or after `from` in packet data; failing that, bytes.size().
std::size_t find_delimiter(Bytes bytes, std::size_t from);

}  // namespace jp2cuda
