#include "core/packets/found_packets.h"

#include "core/packets/excerpt.h"
#include "core/packets/precinct_store.h"

namespace jp2cuda {
namespace {

// From a resync point or a stretch's start, up to the next of either.
struct Run {
  const Stretch* stretch;
  Bytes bytes;
  bool follows;
  std::optional<u16> number;
  std::optional<u32> precinct_id;

  bool has_resync_point() const { return number || precinct_id; }
};

const u8* end_of(Bytes bytes) { return std::to_address(bytes.end()); }

bool touches_hole(const Stretch& stretch, const u8* begin, const u8* end) {
  const auto hole =
      std::ranges::partition_point(stretch.holes, [&](Bytes each) { return end_of(each) <= begin; });
  return hole != stretch.holes.end() && hole->data() < end;
}

// Until something is lost, the packets need no precinct's name, and a sender may number those in another way.
void cut_into_runs(const Stretch& stretch, std::vector<Run>& runs) {
  const Bytes bytes = stretch.part->body;
  const bool starts_tile = runs.empty() && stretch.follows;
  runs.push_back({&stretch, bytes, stretch.follows});
  const auto cut_at = [&](const u8* at) -> Run& {
    const Bytes rest = runs.back().bytes;
    if (at == rest.data()) return runs.back();
    runs.back().bytes = {rest.data(), at};
    return runs.emplace_back(Run{&stretch, {at, end_of(rest)}, true});
  };
  std::size_t at = find_sop(bytes, 0);
  if (at == bytes.size() && !starts_tile) {
    for (const auto& [start, id] : stretch.precincts) cut_at(start).precinct_id = id;
  }
  for (; at < bytes.size(); at = find_sop(bytes, at + marker::kSopBytes)) {
    if (touches_hole(stretch, &bytes[at], &bytes[at] + marker::kSopBytes)) continue;
    cut_at(&bytes[at]).number = packet_number_at(bytes, at);
  }
}

}  // namespace

class FoundPackets::Finder {
 public:
  Finder(FoundPackets& found, const TileGeometry& geometry, WorkAllowance& allowance)
      : found_(found), geometry_(geometry), allowance_(allowance), precincts_(geometry.precinct_count()) {}

  void read(std::span<const Run> runs) {
    bool is_in_step = true;
    for (std::size_t i = 0; i < runs.size(); ++i) {
      const Run& run = runs[i];
      const Run* after = i + 1 < runs.size() && runs[i + 1].has_resync_point() ? &runs[i + 1] : nullptr;
      const bool goes_on = is_in_step && run.follows;
      std::optional<u64> first = goes_on && !run.number ? std::nullopt : place_of(run, next_);
      // A number that the next one contradicts is corrupt, and would lose all the packets between.
      if (first && after && run.number && place_of(*after, next_ + 1).value_or(*first + 1) <= *first) {
        first.reset();
      }
      if (!first && goes_on) first = next_;
      found_.has_resumed_ |= first && (!goes_on || *first > next_);
      is_in_step = first && read_run(run, *first, after);
    }
  }

 private:
  struct Precinct {
    u32 first_band = PrecinctStore::kNoBands;
    u32 layers_read = 0;
    u32 layers_kept = 0;
  };

  static constexpr u32 kUnreadable = ~0U;  // in place of layers_read

  // The first packet from this one on that suits the run's resync point.
  std::optional<u64> place_of(const Run& run, u64 from) {
    if (run.number) {
      const u64 place = from + u16(*run.number - from);
      return place < found_.ids_.size() && place - from < 0x8000 ? std::optional(place) : std::nullopt;
    }
    if (!run.precinct_id) return std::nullopt;
    if (by_precinct_.empty()) {
      for (const PacketId& id : found_.ids_) {
        by_precinct_.emplace_back(precinct_id(geometry_, id), by_precinct_.size());
      }
      std::ranges::sort(by_precinct_);
    }
    const auto found = std::ranges::lower_bound(by_precinct_, std::pair(*run.precinct_id, from));
    return found != by_precinct_.end() && found->first == *run.precinct_id ? std::optional(found->second)
                                                                           : std::nullopt;
  }

  // Returns whether it ended where a packet does. One that should reach the next resync point, and does not,
  // has been misread.
  bool read_run(const Run& run, u64 first, const Run* after) {
    const u64 end = (after ? place_of(*after, first + 1) : std::nullopt).value_or(found_.ids_.size());
    PacketCursor cursor{run.bytes};
    for (next_ = first; next_ < end && !cursor.body.empty(); ++next_) {
      const PacketId& id = found_.ids_[next_];
      if (precincts_[id.precinct].layers_read != id.layer) return false;
      if (!read_packet(*run.stretch, id, cursor)) break;
    }
    if (cursor.body.empty()) return true;
    if (!after || !after->follows || touches_hole(*run.stretch, run.bytes.data(), end_of(run.bytes))) {
      return false;
    }
    for (; next_ > first; --next_) {
      precincts_[found_.ids_[next_ - 1].precinct].layers_read = kUnreadable;
      found_.packets_[next_ - 1] = {};
    }
    return false;
  }

  // A hole in a packet's body loses the packet, but not the way to the next.
  bool read_packet(const Stretch& stretch, const PacketId& id, PacketCursor& cursor) {
    Precinct& precinct = precincts_[id.precinct];
    precinct.layers_read = kUnreadable;
    const u8* const begin = cursor.body.data();
    const std::size_t contributions = store_.contributions().size();
    PacketCursor moved = cursor;
    try {
      store_.read_packet(geometry_, id, true, precinct.first_band, moved, allowance_);
    } catch (const Error& error) {
      if (!is_damage(error)) throw;
      return false;
    }
    const u8* const end = moved.body.data();
    const bool has_body = store_.contributions().size() > contributions;
    if (touches_hole(stretch, begin, has_body ? store_.contributions()[contributions].data : end)) {
      return false;
    }
    cursor = moved;
    precinct.layers_read = id.layer + 1;
    if (precinct.layers_kept == id.layer && *begin != kLostPacket && !touches_hole(stretch, begin, end)) {
      ++precinct.layers_kept;
      found_.packets_[next_] = {{begin, end}, stretch.part};
    }
    return true;
  }

  FoundPackets& found_;
  const TileGeometry& geometry_;
  WorkAllowance& allowance_;
  PrecinctStore store_{std::pmr::get_default_resource()};
  std::vector<Precinct> precincts_;
  std::vector<std::pair<u32, u64>> by_precinct_;  // each packet's precinct id and place
  u64 next_ = 0;
};

FoundPackets::FoundPackets(const TileGeometry& geometry, std::span<const Stretch> stretches,
                           WorkAllowance& allowance)
    : has_eph_(geometry.has_eph()) {
  if (!geometry.list_packets(ids_)) return;
  allowance.charge(ids_.size());
  packets_.resize(ids_.size());
  std::vector<Run> runs;
  for (const Stretch& stretch : stretches) {
    if (!stretch.part->body.empty() || !stretch.follows) cut_into_runs(stretch, runs);
  }
  Finder(*this, geometry, allowance).read(runs);
}

std::vector<TilePart> FoundPackets::mended(u32 tile) const {
  const auto stand_ins = empty_packets(packets_.size(), has_eph_, kLostPacket);
  std::vector<TilePart> parts;
  const u8* stand_in = stand_ins->data();
  for (const auto& [own, part] : packets_) {
    const Bytes bytes = part ? own : Bytes(stand_in, stand_ins->size() / packets_.size());
    if (!part) stand_in += bytes.size();
    if (!parts.empty() && end_of(parts.back().body) == bytes.data()) {
      parts.back().body = {parts.back().body.data(), end_of(bytes)};
    } else {
      parts.push_back({.tile = tile,
                       .body = bytes,
                       .body_offset = part ? part->body_offset + (bytes.data() - part->body.data()) : 0,
                       .owner = part ? part->owner : stand_ins});
    }
  }
  return parts;
}

std::vector<Stretch> stretches_of(std::span<const TilePart> parts) {
  std::vector<Stretch> stretches;
  for (const TilePart& part : parts) stretches.push_back({&part, true});
  return stretches;
}

bool has_resync_marker(std::span<const TilePart> parts) {
  return std::ranges::any_of(parts,
                             [](const TilePart& part) { return find_sop(part.body, 0) < part.body.size(); });
}

u32 precinct_id(const TileGeometry& geometry, const PacketId& packet) {
  const u32 component = geometry.resolutions()[packet.resolution].component;
  const u32 components = geometry.resolutions().back().component + 1;
  return component + (packet.precinct - geometry.resolutions(component).front().first_precinct) * components;
}

}  // namespace jp2cuda
