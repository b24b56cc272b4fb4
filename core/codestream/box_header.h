// The length and type that start every box (T.800 I.4).
#pragma once

#include <optional>

#include "core/codestream/byte_reader.h"

namespace jp2cuda {

constexpr u32 box_type(const char (&name)[5]) {
  return u32(name[0]) << 24 | u32(name[1]) << 16 | u32(name[2]) << 8 | u32(name[3]);
}

struct BoxHeader {
  u32 type;
  std::size_t header_bytes;
  u64 length;  // with the header; 0 if the box runs to the end of the file

  // Empty if the bytes end first.
  static std::optional<BoxHeader> read(Bytes bytes, std::size_t at) {
    if (at + 8 > bytes.size()) return std::nullopt;
    const u64 length = big_endian(bytes, at, 4);
    const auto type = u32(big_endian(bytes, at + 4, 4));
    if (length != 1) return BoxHeader{type, 8, length};
    if (at + 16 > bytes.size()) return std::nullopt;
    return BoxHeader{type, 16, big_endian(bytes, at + 8, 8)};
  }

  bool valid() const { return length == 0 || length >= header_bytes; }

  // GStreamer's openjpegenc writes the type backwards.
  bool holds_codestream() const { return type == box_type("jp2c") || type == box_type("c2pj"); }
};

constexpr std::size_t kJp2SignatureBytes = 12;

inline bool starts_jp2(Bytes bytes, std::size_t at) {
  return at + kJp2SignatureBytes <= bytes.size() && big_endian(bytes, at, 4) == kJp2SignatureBytes &&
         big_endian(bytes, at + 4, 4) == box_type("jP  ") && big_endian(bytes, at + 8, 4) == 0x0D0A870A;
}

}  // namespace jp2cuda
