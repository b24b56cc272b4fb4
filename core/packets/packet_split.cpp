#include "core/packets/packet_split.h"

#include <numeric>

#include "core/base/tuning.h"

namespace jp2cuda {
namespace {

constexpr u8 kNoShare = 0xFF;
constexpr u64 kSopNumbers = 1 << 16;

// The number of the first packet in these tile-parts, or 0 if it has no SOP marker. None if they are empty.
std::optional<std::size_t> first_marked(std::span<const TilePart> parts) {
  for (const TilePart& part : parts) {
    if (!part.body.empty()) return packet_number_at(part.body, 0).value_or(0);
  }
  return std::nullopt;
}

void follow_lengths(std::span<PacketSplit::Run> runs, Bytes body, std::span<const u32> lengths) {
  for (PacketSplit::Run& run : runs) {
    const std::span<const u32> own =
        std::exchange(lengths, lengths.subspan(run.packets.size())).first(run.packets.size());
    run.bytes = std::exchange(body, body.subspan(std::accumulate(own.begin(), own.end(), std::size_t(0))));
  }
}

}  // namespace

PacketSplit::PacketSplit(const TileHeader& header, const TileGeometry& geometry, u32 threads,
                         TableMemory* memory)
    : packets(memory),
      runs(memory),
      share_of_precinct(memory),
      shares(std::min<u32>(threads * tuning::kPacketSharesPerThread, kNoShare)) {
  const std::vector<TilePart>& parts = header.parts();
  u64 body_bytes = 0;
  u64 header_bytes = 0;
  for (const TilePart& part : parts) {
    body_bytes += part.body.size();
    header_bytes += part.header.size();
  }
  const bool may_search = has_marker(parts.front().body, 0, marker::kSop) &&
                          geometry.precinct_count() >= shares * tuning::kSearchedPrecinctsOfShare &&
                          u64(geometry.precinct_count()) * geometry.layers() <= kSopNumbers;
  if (header.packed_headers() || header.has_wrong_length() ||
      (parts.size() == 1 && header_bytes == 0 && !may_search) ||
      header_bytes > 4 * TileGeometry::kMaxListedPackets || !geometry.list_packets(packets, body_bytes)) {
    return;
  }
  share_of_precinct.resize(geometry.precinct_count());
  if (split_by_places(header, geometry, may_search)) return;
  shares = u32(std::min<u64>(shares, parts.size()));
  if (!split_by_tile_parts(header, geometry, true) && !split_by_tile_parts(header, geometry, false)) {
    runs.clear();
  }
}

// Each run is given all the bytes from its start on, and then loses the next one's.
bool PacketSplit::split_by_places(const TileHeader& header, const TileGeometry& geometry, bool may_search) {
  const std::span<const TilePart> parts = header.parts();
  std::size_t first = 0;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Bytes body = parts[i].body;
    if (body.empty()) continue;
    const std::vector<u32> lengths = listed_lengths(parts[i].header, body.size());
    if (lengths.empty() && !may_search) return false;
    const std::size_t end = lengths.empty() ? first_marked(parts.subspan(i + 1)).value_or(packets.size())
                                            : first + lengths.size();
    if (end <= first || end > packets.size()) return false;
    if (first == 0) share_out_precincts(geometry);
    const std::span<Run> added = add_runs(std::span(packets).first(end).subspan(std::exchange(first, end)));
    if (!lengths.empty()) {
      follow_lengths(added, body, lengths);
    } else if (!find_markers(added, body, 0, body.size()) || added[0].bytes.data() != body.data()) {
      return false;
    }
    for (std::size_t k = 1; k < added.size(); ++k) {
      added[k - 1].bytes = added[k - 1].bytes.first(added[k].bytes.data() - added[k - 1].bytes.data());
    }
  }
  return first == packets.size();
}

// In the order of their first packets, and by their code-blocks. A packet counts as a few of those.
void PacketSplit::share_out_precincts(const TileGeometry& geometry) {
  constexpr u64 kBlocksOfPacket = 4;
  std::vector<u64> weights;
  u64 total = 1;
  for (const Resolution& resolution : geometry.resolutions()) {
    u64 blocks = 0;
    for (const Subband& subband : geometry.subbands(resolution)) blocks += subband.blocks.count();
    weights.push_back(kBlocksOfPacket + blocks / std::max<u64>(resolution.precincts.count(), 1));
    total += weights.back() * resolution.precincts.count();
  }
  u64 before = 0;
  for (const PacketId& packet : packets) {
    if (packet.layer > 0) continue;
    share_of_precinct[packet.precinct] = u8(before * shares / total);
    before += weights[packet.resolution];
  }
}

std::span<PacketSplit::Run> PacketSplit::add_runs(std::span<const PacketId> of_tile_part) {
  const std::size_t before = runs.size();
  for (auto first = of_tile_part.begin(); first != of_tile_part.end();) {
    const u8 share = share_of_precinct[first->precinct];
    const auto end = std::find_if(first, of_tile_part.end(), [&](const PacketId& packet) {
      return share_of_precinct[packet.precinct] != share;
    });
    runs.push_back({{std::exchange(first, end), end}});
  }
  return std::span(runs).subspan(before);
}

// The markers count up, so a binary search finds those that start the runs, between `begin` and `end`. It
// reads no byte twice.
bool PacketSplit::find_markers(std::span<Run> wanted, Bytes body, std::size_t begin, std::size_t end) const {
  if (wanted.empty() || begin >= end) return wanted.empty();
  const std::size_t middle = std::midpoint(begin, end);
  const std::size_t at = find_sop(body.first(std::min(end + marker::kSopBytes - 1, body.size())), middle);
  if (at >= end) return find_markers(wanted, body, begin, middle);
  const u32 number = packet_number_at(body, at).value_or(0);
  const auto is_earlier = [&](const Run& run) { return number_of(run.packets.front()) < number; };
  const std::span<Run> earlier(wanted.begin(), std::ranges::partition_point(wanted, is_earlier));
  std::span<Run> later = wanted.subspan(earlier.size());
  if (!later.empty() && number_of(later.front().packets.front()) == number) {
    std::exchange(later, later.subspan(1)).front().bytes = body.subspan(at);
  }
  return find_markers(earlier, body, begin, middle) && find_markers(later, body, at + 1, end);
}

// A run is a tile-part, which is taken to end where the component, or the resolution level, changes.
bool PacketSplit::split_by_tile_parts(const TileHeader& header, const TileGeometry& geometry,
                                      bool by_component) {
  const auto group_of = [&](const PacketId& packet) {
    const Resolution& resolution = geometry.resolutions()[packet.resolution];
    return by_component ? resolution.component : resolution.index;
  };
  runs.clear();
  std::fill(share_of_precinct.begin(), share_of_precinct.end(), kNoShare);
  std::span<const PacketId> rest = packets;
  for (const TilePart& part : header.parts()) {
    std::size_t count = 0;
    for (; count < rest.size() && group_of(rest[count]) == group_of(rest[0]); ++count) {
      u8& share = share_of_precinct[rest[count].precinct];
      if (share != kNoShare && share != runs.size() % shares) return false;
      share = u8(runs.size() % shares);
    }
    if (count == 0) return false;
    runs.push_back({rest.first(count), part.body});
    rest = rest.subspan(count);
  }
  return rest.empty();
}

}  // namespace jp2cuda
