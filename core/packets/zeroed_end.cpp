#include "core/packets/zeroed_end.h"

namespace jp2cuda {

Bytes trailing_zeros(Bytes bytes) {
  return bytes.last(std::find_if(bytes.rbegin(), bytes.rend(), [](u8 byte) { return byte != 0; }) -
                    bytes.rbegin());
}

// The tile-parts may lie in separate blocks of memory.
u64 coded_bytes_in(Bytes bytes, std::span<const Contribution> contributions) {
  const auto begin = reinterpret_cast<std::uintptr_t>(bytes.data());
  u64 count = 0;
  for (const Contribution& contribution : contributions) {
    const auto data = reinterpret_cast<std::uintptr_t>(contribution.data);
    const std::uintptr_t first = std::max(data, begin);
    count += std::max(std::min(data + contribution.length, begin + bytes.size()), first) - first;
  }
  return count;
}

std::optional<ZeroedEnd> ZeroedEnd::find(const TileData& data) {
  const auto found = std::ranges::find_if(data.parts, &TilePart::ends_in_zeros);
  if (found == data.parts.end()) return std::nullopt;
  return ZeroedEnd(data, found - data.parts.begin());
}

ZeroedEnd::ZeroedEnd(const TileData& data, std::size_t index)
    : part_(data.parts[index]),
      index_(index),
      ends_codestream_(!data.has_end_marker),
      begin_(part_.body.size() - part_.padding) {
  begin_ -= trailing_zeros(part_.body.first(begin_)).size();
}

// A packet whose header is lost reads as an empty one of a single byte, so the packets no longer end where
// the tile-part does. And coded data is close to random: one codeword segment in 256 ends in a zero, but
// hardly any in two. If not even EOC would fit behind the packets, no copy has left this, and it takes far
// more zeros.
bool ZeroedEnd::has_overwritten(const Packets& packets) const {
  constexpr u64 kMarkerBytes = 2;
  constexpr u64 kMaxZerosByChance = 1;
  constexpr u64 kMaxZerosOfWholeFile = 8;
  const u64 body_end = part_.body_offset + part_.body.size();
  if (packets.end <= begin()) return false;
  if (packets.end >= body_end && !ends_codestream_) return false;  // a false Psot has led to zeros among them

  const Bytes zeros = part_.body.subspan(begin_, std::min(packets.end, body_end) - begin());
  const u64 in_blocks = coded_bytes_in(zeros, packets.contributions);

  const u64 stated_end = part_.has_length ? body_end - part_.padding : packets.end;
  if (body_end < std::max(stated_end, packets.end) + kMarkerBytes && packets.end <= stated_end) {
    return in_blocks > kMaxZerosOfWholeFile && !packets.has_raw_passes;
  }
  // Without Psot, the tile-part is taken to end before EOC and a byte that makes the length even.
  const bool fill_it =
      part_.has_length ? packets.end == stated_end : body_end <= packets.end + kMarkerBytes + 1;
  return in_blocks > kMaxZerosByChance || (zeros.size() > in_blocks && !fill_it);
}

}  // namespace jp2cuda
