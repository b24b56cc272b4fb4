#include "tests/support/edit.h"

#include <algorithm>
#include <bit>

namespace jp2cuda::testing {
namespace {

u32 read(const Data& data, std::size_t at, int bytes) {
  u32 value = 0;
  for (int i = 0; i < bytes; ++i) value = (value << 8) | data.at(at + i);
  return value;
}

Data slice(const Data& data, std::size_t begin, std::size_t end) {
  return {data.begin() + i64(begin), data.begin() + i64(end)};
}

// The offset of a marker in the run of segments that starts at `at`.
std::size_t walk_to(const Data& data, std::size_t at, u32 marker) {
  while (read(data, at, 2) != marker) at += 2 + read(data, at + 2, 2);
  return at;
}

}  // namespace

Data operator+(Data a, const Data& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Data number(u64 value, int bytes) {
  Data data;
  while (bytes-- > 0) data.push_back(u8(value >> (8 * bytes)));
  return data;
}

Data text(const std::string& characters) { return {characters.begin(), characters.end()}; }
Data first_bytes(const Data& data, std::size_t count) { return slice(data, 0, count); }

Data noise(std::size_t count, u32 seed) {
  Data data(count);
  std::generate(data.begin(), data.end(), std::mt19937(seed));
  return data;
}

void overwrite(Data& data, std::size_t at, const Data& with) {
  for (const u8 byte : with) data.at(at++) = byte;
}

Data segment(u16 marker, const Data& body) { return number(marker, 2) + number(body.size() + 2, 2) + body; }
Data box(const std::string& type, const Data& body) { return number(body.size() + 8, 4) + text(type) + body; }
Data colr(u32 enumerated_space) { return box("colr", Data{1, 0, 0} + number(enumerated_space, 4)); }

Data jp2_file(const Data& codestream, const Data& header_boxes, const Data& other_boxes,
              const std::string& brand) {
  const Data ihdr = slice(codestream, kXsiz + 4, kXsiz + 8) + slice(codestream, kXsiz, kXsiz + 4) +
                    slice(codestream, kSsiz - 2, kSsiz + 1) + Data{7, 0, 0};
  return box("jP  ", number(0x0D0A870A, 4)) + box("ftyp", text(brand) + number(0, 4) + text(brand)) +
         box("jp2h", box("ihdr", ihdr) + header_boxes) + other_boxes + box("jp2c", codestream);
}

Dissected::Dissected(const Data& codestream)
    : main_header(first_bytes(codestream, walk_to(codestream, 2, 0xFF90))) {
  for (std::size_t at = main_header.size(); read(codestream, at, 2) == 0xFF90;) {
    const std::size_t sod = walk_to(codestream, at, 0xFF93);
    const std::size_t next = at + read(codestream, at + 6, 4);
    parts.push_back({read(codestream, at + 4, 2), codestream[at + 10], codestream[at + 11],
                     slice(codestream, at + 12, sod), slice(codestream, sod + 2, next)});
    at = next;
  }
}

Data Dissected::join() const {
  Data out = main_header;
  for (const Part& part : parts) {
    const u64 length = part.false_length.value_or(14 + part.header.size() + part.body.size());
    out = std::move(out) +
          segment(0xFF90, number(part.tile, 2) + number(length, 4) + Data{u8(part.index), u8(part.count)}) +
          part.header + number(0xFF93, 2) + part.body;
  }
  return std::move(out) + end;
}

std::size_t Dissected::find(u16 marker) const { return walk_to(main_header, 2, marker) + 4; }

Data mosaic(const Data& tile, Size tiles) {
  Dissected stream(tile);
  const u64 side = read(tile, kXsiz, 4);
  overwrite(stream.main_header, kXsiz, number(side * tiles.width, 4) + number(side * tiles.height, 4));
  overwrite(stream.main_header, kXtsiz, number(side, 4) + number(side, 4));
  stream.parts.resize(std::size_t(tiles.width) * tiles.height, Dissected::Part(stream.parts.at(0)));
  for (u32 i = 0; i < stream.parts.size(); ++i) stream.parts[i].tile = i;
  return stream.join();
}

Planes mosaic_region(const Planes& tile, const Rect& region) {
  Planes planes;
  for (const Samples& source : tile) {
    Samples& plane = planes.emplace_back(Samples{{region.width, region.height}, {}});
    for (u32 y = region.y; y < region.y + region.height; ++y) {
      for (u32 x = region.x; x < region.x + region.width; ++x)
        plane.values.push_back(source.at(x % source.size.width, y % source.size.height));
    }
  }
  return planes;
}

const Data kExampleCleanup = {0x50, 0x50, 0x30, 0x4D, 0x5C, 0xF0, 0x24, 0xD6, 0x97, 0x54, 0x76, 0x00};

Data ht_block_stream(u32 first_plane, const std::vector<std::vector<HtPiece>>& layers, u32 length_bits) {
  constexpr u32 kPlanes = 9;  // one guard bit, and an exponent of 9
  Dissected stream(encode({.size = {4, 4}, .channels = {{8, true}}, .ht = true, .levels = 0}));
  overwrite(stream.main_header, stream.find(0xFF52) + 2, number(layers.size(), 2));
  overwrite(stream.main_header, stream.find(0xFF5C), {1 << 5, kPlanes << 3});
  Data& body = stream.parts.at(0).body = {};
  for (const std::vector<HtPiece>& pieces : layers) {
    const bool first = body.empty();
    std::string bits = "11" + (first ? std::string(kPlanes - 1 - first_plane, '0') + "1" : "");
    u32 passes = 0;
    for (const HtPiece& piece : pieces) passes += piece.passes;
    bits += std::vector<std::string>{"0", "10", "1100", "1101", "1110"}.at(passes - 1) +
            std::string(first ? length_bits - 3 : 0, '1') + "0";
    Data bytes;
    for (const HtPiece& piece : pieces) {
      for (u32 bit = length_bits + std::bit_width(piece.passes) - 1; bit-- > 0;)
        bits += (piece.bytes.size() >> bit) & 1 ? '1' : '0';
      bytes = bytes + piece.bytes;
    }
    for (std::size_t at = 0, width = 8; at < bits.size() || width == 7; width = body.back() == 0xFF ? 7 : 8) {
      body.push_back(u8(std::stoul((bits + "0000000").substr(at, width), nullptr, 2)));
      at += width;
    }
    body = body + bytes;
  }
  return stream.join();
}

Data mutate(Data stream, std::mt19937& random) {
  for (u32 changes = pick(random, 1, 4); changes > 0 && stream.size() > 8; --changes) {
    const u32 last = u32(stream.size()) - 3;
    const u32 at = pick(random, 0, pick(random, 0, 2) == 0 ? std::min(last, 160U) : last);
    const u32 end = std::min(at + pick(random, 1, 200), last);
    switch (pick(random, 0, 7)) {
      case 0: stream.resize(at + 1); break;
      case 1: stream.erase(stream.begin() + at, stream.begin() + end); break;
      case 2: stream = first_bytes(stream, end) + slice(stream, at, stream.size()); break;
      case 3: overwrite(stream, at, {0xFF, u8(pick(random, 0x4F, 0xFF))}); break;
      case 4: std::fill(stream.begin() + at, stream.begin() + end, pick(random, 0, 1) * 0xFF); break;
      case 5: stream[at] = u8(random()); break;
      default: stream[at] ^= 1 << pick(random, 0, 7);
    }
  }
  return stream;
}

std::vector<Data> varied_streams() {
  const Size size{37, 29};
  const std::vector<Channel> subsampled{{10}, {10, false, 2, 2}, {10, false, 2, 2}};
  const Data palette =
      box("pclr", Data{0, 4, 3, 7, 7, 7} + noise(12, 1)) + box("cmap", {0, 0, 1, 0, 0, 0, 1, 1, 0, 0, 1, 2});
  return {
      encode({.size = size, .color_transform = true, .block = {16, 16}}),
      encode({.size = size,
              .channels = subsampled,
              .reversible = false,
              .order = 2,
              .ratios = {8, 3},
              .sop = true,
              .eph = true}),
      encode({.size = size,
              .channels = {{12, true}},
              .block = {32, 8},
              .origin = {3, 5},
              .tile = {16, 16},
              .style = 0x3F}),
      encode({.size = size,
              .channels = {{16}},
              .block = {8, 8},
              .precincts = {{4, 4}, {3, 3}, {3, 3}},
              .order = 4,
              .style = 1,
              .ratios = {4, 0}}),
      encode({.size = size, .channels = {{8}, {1}}, .progression_change = true, .roi_shift = 5}),
      jp2_file(encode({.size = size, .channels = {{2}}, .tile = {32, 32}, .tile_parts_by = 'R'}),
               colr(16) + palette),
      encode({.size = size, .ht = true, .color_transform = true, .block = {16, 16}}),
      encode({.size = {150, 9}, .channels = {{16, true}}, .ht = true, .levels = 0, .block = {256, 4}}),
      jp2_file(
          encode({.size = size, .channels = subsampled, .ht = true, .reversible = false, .tile = {20, 20}}),
          colr(18), {}, "jph "),
      ht_block_stream(1, {{{1, kExampleCleanup}, {2, noise(9, 2)}}}, 6),
  };
}

}  // namespace jp2cuda::testing
