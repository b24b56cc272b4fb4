// Markers and marker segments (T.800 A.1, A.2), and finding them among a codestream's bytes.
#pragma once

#include <optional>

#include "core/io/byte_reader.h"
#include "core/io/byte_source.h"

namespace jp2cuda {

namespace marker {
constexpr u16 kSoc = 0xFF4F;
constexpr u16 kCap = 0xFF50;
constexpr u16 kSiz = 0xFF51;
constexpr u16 kCod = 0xFF52;
constexpr u16 kCoc = 0xFF53;
constexpr u16 kTlm = 0xFF55;
constexpr u16 kPlm = 0xFF57;
constexpr u16 kPlt = 0xFF58;
constexpr u16 kQcd = 0xFF5C;
constexpr u16 kQcc = 0xFF5D;
constexpr u16 kRgn = 0xFF5E;
constexpr u16 kPoc = 0xFF5F;
constexpr u16 kPpm = 0xFF60;
constexpr u16 kPpt = 0xFF61;
constexpr u16 kCom = 0xFF64;
constexpr u16 kDfs = 0xFF72;
constexpr u16 kNlt = 0xFF76;
constexpr u16 kAtk = 0xFF79;
constexpr u16 kSot = 0xFF90;
constexpr u16 kSop = 0xFF91;
constexpr u16 kEph = 0xFF92;
constexpr u16 kSod = 0xFF93;
constexpr u16 kEoc = 0xFFD9;

// Lengths of whole marker segments, marker included.
constexpr std::size_t kSotBytes = 12;
constexpr std::size_t kSopBytes = 6;
}  // namespace marker

inline bool has_marker(Bytes bytes, std::size_t at, u16 code) {
  return at + 2 <= bytes.size() && big_endian(bytes, at, 2) == code;
}

inline bool starts_tile_part(Bytes bytes, std::size_t at) {
  return has_marker(bytes, at, marker::kSot) && has_marker(bytes, at + 2, marker::kSotBytes - 2);
}

// Nsop, if an SOP segment starts here (A.8.1). It counts the tile's packets, modulo 65536.
inline std::optional<u16> packet_number_at(Bytes bytes, std::size_t at) {
  const bool is_sop = has_marker(bytes, at, marker::kSop) &&
                      has_marker(bytes, at + 2, marker::kSopBytes - 2) &&
                      at + marker::kSopBytes <= bytes.size();
  return is_sop ? std::optional(u16(big_endian(bytes, at + 4, 2))) : std::nullopt;
}

// The next SOP segment from there on, or else the size. Packet data never holds one by chance.
std::size_t find_sop(Bytes bytes, std::size_t from);

// The fields of an SOT segment (A.4.2).
struct Sot {
  explicit Sot(Bytes segment)
      : tile(u16(big_endian(segment, 4, 2))),
        length(u32(big_endian(segment, 6, 4))),
        index(segment[10]),
        count(segment[11]) {}

  u16 tile;    // Isot
  u32 length;  // Psot; 0 is up to EOC
  u8 index;    // TPsot
  u8 count;    // TNsot; 0 if not stated
};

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

// The same, in a header that was found sound when the file was opened. Throws if there is no marker now.
std::optional<Segment> reread_segment(Bytes header, std::size_t at);

// As read_segment, for bytes that may have to be fetched. The segment's body is not read, and is given as
// empty.
std::optional<Segment> skip_segment(ByteWindow& bytes, u64 at);

inline bool has_marker(ByteWindow& bytes, u64 at, u16 code) { return has_marker(bytes.peek(at, 2), 0, code); }
inline bool starts_tile_part(ByteWindow& bytes, u64 at) { return starts_tile_part(bytes.peek(at, 4), 0); }
inline bool starts_codestream(ByteWindow& bytes, u64 at) {
  return starts_codestream(bytes.peek(at, kCodestreamSignatureBytes), 0);
}

// The length of the header that `head` starts with, up to the end of the marker that follows its segments.
// The first of them is at `at`. If it is more than `head` has, the header is at least that long.
std::size_t header_extent(Bytes head, std::size_t at);

// Makes a working copy of a reader hold the header at the start of each range, in few rounds of requests.
void prefetch_headers(const ByteSource& source, std::vector<ByteRange> ranges, std::size_t first_segment,
                      u64 read_ahead);

// The first SOT, EOC or new codestream that starts from `from` up to `to` in packet data; failing that, `to`.
u64 find_delimiter(ByteWindow& bytes, u64 from, u64 to);

}  // namespace jp2cuda
