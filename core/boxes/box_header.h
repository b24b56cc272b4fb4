// The length and type that start every box (T.800 I.4), and walking a run of boxes.
#pragma once

#include <optional>

#include "core/io/byte_reader.h"
#include "core/io/byte_source.h"

namespace jp2cuda {

constexpr u32 box_type(const char (&name)[5]) {
  return u32(name[0]) << 24 | u32(name[1]) << 16 | u32(name[2]) << 8 | u32(name[3]);
}

struct BoxHeader {
  static constexpr std::size_t kMaxBytes = 16;

  u32 type;
  std::size_t header_bytes;
  u64 length;  // with the header; 0 if the box runs to the end of the file

  // Empty if the bytes end first.
  static std::optional<BoxHeader> read(Bytes bytes) {
    if (bytes.size() < 8) return std::nullopt;
    const u64 length = big_endian(bytes, 0, 4);
    const auto type = u32(big_endian(bytes, 4, 4));
    if (length != 1) return BoxHeader{type, 8, length};
    if (bytes.size() < 16) return std::nullopt;
    return BoxHeader{type, 16, big_endian(bytes, 8, 8)};
  }

  static std::optional<BoxHeader> read(ByteWindow& bytes, u64 at) { return read(bytes.peek(at, kMaxBytes)); }

  bool valid() const { return length == 0 || length >= header_bytes; }

  // GStreamer's openjpegenc writes the type backwards.
  bool holds_codestream() const { return type == box_type("jp2c") || type == box_type("c2pj"); }
};

// A box among others in a file or a superbox.
struct Box : BoxHeader {
  u64 offset;
  bool fits;       // its length is valid, and ends within what holds it
  ByteRange body;  // up to the end of what holds it, if its length is 0 or does not fit

  // The box at `at` in a run that ends at `end`. Empty if there is no room for one.
  static std::optional<Box> read(ByteWindow& bytes, u64 at, u64 end) {
    const auto header = at < end ? BoxHeader::read(bytes, at) : std::nullopt;
    if (!header || header->header_bytes > end - at) return std::nullopt;
    const bool fits = header->valid() && header->length <= end - at;
    const u64 length = fits && header->length != 0 ? header->length : end - at;
    return Box{*header, at, fits, {at + header->header_bytes, length - header->header_bytes}};
  }

  // The first `count` bytes of its body, or all if it is shorter. They last until the window is used again.
  Bytes head(ByteWindow& bytes, std::size_t count) const {
    count = std::min<u64>(count, body.length);
    return bytes.peek(body.offset, count).first(count);
  }
};

// Visits the boxes of a run. One that does not fit is the last.
template <class Visit>
void for_each_box(ByteWindow& bytes, const ByteRange& run, Visit visit) {
  u64 at = run.offset;
  while (const auto box = Box::read(bytes, at, end_of(run))) {
    visit(*box);
    at = end_of(box->body);
  }
}

inline std::optional<Box> find_box(ByteWindow& bytes, const ByteRange& run, u32 type) {
  std::optional<Box> first;
  for_each_box(bytes, run, [&](const Box& box) {
    if (!first && box.fits && box.type == type) first = box;
  });
  return first;
}

// The JPEG 2000 Signature box (I.5.1).
constexpr u8 kJp2Signature[] = {0, 0, 0, 12, 'j', 'P', ' ', ' ', 0x0D, 0x0A, 0x87, 0x0A};

}  // namespace jp2cuda
