#include "core/packets/packet_split.h"

#include <ranges>

#include "core/base/tuning.h"

namespace jp2cuda {
namespace {

constexpr u8 kNoThread = 0xFF;

// The lengths of a tile-part's packets. None unless it starts with an SOP marker, and those count on from
// `number`.
std::vector<u32> marked_lengths(Bytes body, u16 number, const Team& team) {
  if (packet_number_at(body, 0) != number || body.size() > UINT32_MAX) return {};
  const Team searchers = team.limited_to(body.size() / tuning::kSearchedBytesPerThread);
  std::vector<std::vector<u32>> starts(searchers.size());
  searchers.for_each(searchers.size(), [&](u32 share) {
    const std::size_t end = body.size() * (share + 1) / searchers.size();
    const Bytes own = body.first(std::min(end + marker::kSopBytes - 1, body.size()));
    for (std::size_t at = find_sop(own, body.size() * share / searchers.size()); at < end;
         at = find_sop(own, at + 1)) {
      starts[share].push_back(u32(at));
    }
  });
  std::vector<u32> lengths;
  for (const u32 start : starts | std::views::join) {
    if (packet_number_at(body, start) != number++) return {};
    if (!lengths.empty()) lengths.back() -= u32(body.size()) - start;
    lengths.push_back(u32(body.size()) - start);
  }
  return lengths;
}

}  // namespace

PacketSplit::PacketSplit(const TileHeader& header, const TileGeometry& geometry, bool wants_all,
                         const Team& team, TableMemory* memory)
    : packets(memory), runs(memory), thread_of_precinct(memory) {
  const std::vector<TilePart>& parts = header.parts();
  u64 body_bytes = 0;
  u64 header_bytes = 0;
  for (const TilePart& part : parts) {
    body_bytes += part.body.size();
    header_bytes += part.header.size();
  }
  const bool may_search = wants_all && has_marker(parts.front().body, 0, marker::kSop) &&
                          body_bytes / team.size() <= geometry.block_count() * geometry.layers() *
                                                          tuning::kSearchedBytesPerBlockHeader;
  if (header.packed_headers() || header.has_wrong_length() ||
      (parts.size() == 1 && header_bytes == 0 && !may_search) ||
      header_bytes > 4 * TileGeometry::kMaxListedPackets || !geometry.list_packets(packets, body_bytes)) {
    return;
  }
  const Team readers = team.limited_to(kNoThread);
  thread_of_precinct.resize(geometry.precinct_count());
  if (!split_by_lengths(header, may_search, readers) &&
      !split_by_tile_parts(header, geometry, readers.size(), true) &&
      !split_by_tile_parts(header, geometry, readers.size(), false)) {
    runs.clear();
  }
}

// A run is one packet. Each thread gets consecutive precincts, with about an equal share of the bytes.
bool PacketSplit::split_by_lengths(const TileHeader& header, bool may_search, const Team& team) {
  Table<u64> precinct_bytes(thread_of_precinct.size(), packets.get_allocator());
  u64 total = 0;
  for (const TilePart& part : header.parts()) {
    std::vector<u32> listed = listed_lengths(part.header, part.body.size());
    if (listed.empty() && may_search) listed = marked_lengths(part.body, u16(runs.size()), team);
    if (listed.empty() != part.body.empty() || runs.size() + listed.size() > packets.size()) return false;
    Bytes rest = part.body;
    for (const u32 length : listed) {
      const Bytes bytes = std::exchange(rest, rest.subspan(length)).first(length);
      precinct_bytes[packets[runs.size()].precinct] += bytes.size();
      runs.push_back({std::span(packets).subspan(runs.size(), 1), bytes});
    }
    total += part.body.size();
  }
  if (runs.size() != packets.size()) return false;
  u64 before = 0;
  for (std::size_t precinct = 0; precinct < precinct_bytes.size(); ++precinct) {
    thread_of_precinct[precinct] = u8(before * team.size() / (total + 1));
    before += precinct_bytes[precinct];
  }
  threads = team.size();
  return true;
}

// A run is a tile-part, which is taken to end where the component, or the resolution level, changes.
bool PacketSplit::split_by_tile_parts(const TileHeader& header, const TileGeometry& geometry, u32 max_threads,
                                      bool by_component) {
  const auto group_of = [&](const PacketId& packet) {
    const Resolution& resolution = geometry.resolutions()[packet.resolution];
    return by_component ? resolution.component : resolution.index;
  };
  runs.clear();
  std::fill(thread_of_precinct.begin(), thread_of_precinct.end(), kNoThread);
  threads = std::min<u32>(max_threads, u32(header.parts().size()));
  std::span<const PacketId> rest = packets;
  for (const TilePart& part : header.parts()) {
    std::size_t count = 0;
    for (; count < rest.size() && group_of(rest[count]) == group_of(rest[0]); ++count) {
      u8& thread = thread_of_precinct[rest[count].precinct];
      if (thread != kNoThread && thread != runs.size() % threads) return false;
      thread = u8(runs.size() % threads);
    }
    if (count == 0) return false;
    runs.push_back({rest.first(count), part.body});
    rest = rest.subspan(count);
  }
  return rest.empty();
}

}  // namespace jp2cuda
