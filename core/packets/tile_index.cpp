#include "core/packets/tile_index.h"

#include "core/base/tuning.h"
#include "core/packets/found_packets.h"
#include "core/packets/packet_prefetcher.h"
#include "core/packets/packet_split.h"
#include "core/packets/zeroed_end.h"
#include "kernels/block_jobs.h"

namespace jp2cuda {
namespace {

// More bytes than this after a tile's last packet are not taken for padding, unless they repeat.
constexpr u64 kMaxPadding = 64;

// How many of the bytes differ from the one before, starting from a zero. It stops once past kMaxPadding.
u64 count_changes(Bytes bytes) {
  u64 changes = 0;
  u8 before = 0;
  for (std::size_t i = 0; i < bytes.size() && changes <= kMaxPadding; ++i) {
    changes += bytes[i] != std::exchange(before, bytes[i]);
  }
  return changes;
}

// Whether the packet has an SOP marker whose number is beyond this.
bool skips_past(Bytes packet, u16 number) {
  return i16(packet_number_at(packet, 0).value_or(number) - number) > 0;
}

// The first number that TPsot passes over, if the tile may lack tile-parts.
std::optional<std::size_t> first_skipped_part(const TileData& data) {
  for (std::size_t i = 0; data.lacks_parts && i < data.parts.size(); ++i) {
    if (data.parts[i].index > i) return i;
  }
  return std::nullopt;
}

}  // namespace

TileIndex::TileIndex(TableMemory* memory, TableMemory* of_geometry)
    : memory_(memory), geometry_memory_(of_geometry), precincts_(memory), next_layers_(memory) {}

u64 TileIndex::Wanted::count() const {
  u64 packets = 0;
  for (const Resolution& resolution : resolutions) {
    if (resolution.levels_down >= reduce) packets += resolution.precincts.count() * layers;
  }
  return packets;
}

bool TileIndex::read(const Codestream& codestream, u32 tile, TileData data, const Selection& selection,
                     const std::shared_ptr<const TileGeometry>& known, WorkAllowance& allowance,
                     const Team& team) {
  if (data.is_guess) {
    read_data(codestream, tile, std::move(data), selection, known, allowance, team);
    return damage_.empty() && !has_unread_data_ && !skips_numbers_ && !has_zeroed_blocks();
  }
  const std::string loss = cut_at_loss(codestream, tile, data, known, allowance);
  read_data(codestream, tile, std::move(data), selection, known, allowance, team);
  if (!loss.empty() && !damage_.empty()) damage_ = concat("tile ", tile, ": ", loss);
  if (skips_numbers_ || (!damage_.empty() && !has_stand_ins_)) {
    resume_at_markers(codestream, tile, selection, allowance);
  }
  return true;
}

// Reads the tile again with its lost packets made empty, if SOP markers lead past them. Some encoders number
// those wrongly, so a tile that is sound from end to end stays as it is.
void TileIndex::resume_at_markers(const Codestream& codestream, u32 tile, const Selection& selection,
                                  WorkAllowance& allowance) {
  if (!geometry_ || header_.packed_headers() || !has_resync_marker(header_.parts())) return;
  const std::shared_ptr<const TileGeometry> geometry = geometry_;
  TileData data = header_.data();
  const FoundPackets found(*geometry, stretches_of(data.parts), allowance);
  if (!found.has_resumed()) return;
  if (damage_.empty()) read_data(codestream, tile, data, {}, geometry, allowance, {});
  const std::string damage = damage_;
  if (!damage.empty()) {
    std::vector<TilePart> packets = found.mended(tile);
    for (TilePart& part : data.parts) part.body = {};
    std::ranges::move(packets, std::back_inserter(data.parts));
  }
  read_data(codestream, tile, std::move(data), selection, geometry, allowance, {});
  damage_ = damage;
}

// Zeros, and tile-parts that follow a lost one, may well parse as the packets that a selection wants. Whole
// files have both signs too, so reading all the packets decides. Returns what is lost, if anything, and ends
// the data there.
std::string TileIndex::cut_at_loss(const Codestream& codestream, u32 tile, TileData& data,
                                   const std::shared_ptr<const TileGeometry>& known,
                                   WorkAllowance& allowance) {
  const std::optional<ZeroedEnd> zeros = ZeroedEnd::find(data);
  std::optional<std::size_t> skipped = first_skipped_part(data);
  if (skipped && has_resync_marker(data.parts)) skipped.reset();
  if (!zeros && !skipped) return {};
  read_data(codestream, tile, data, {}, known, allowance, {});
  std::string loss;
  if (zeros && is_overwritten_by(*zeros)) {
    zeros->cut(data);
    loss = concat("its data is lost in zeros, from byte ", zeros->begin(), " on");
  }
  if (skipped && (!damage_.empty() || !loss.empty())) {
    data.cut(*skipped, 0);
    loss = concat("tile-part ", *skipped, " is missing");
  }
  return loss;
}

// Whether the coded data of a tile-part ends in more zeros than chance explains. They may go on over the next
// SOT, which only the codestream's index can tell.
bool TileIndex::has_zeroed_blocks() const {
  constexpr u64 kMinZeros = 4;
  return std::ranges::any_of(header_.parts(), [&](const TilePart& part) {
    if (part.body_offset == 0) return false;  // an excerpt's empty packets
    const Bytes zeros = trailing_zeros(part.body);
    return zeros.size() >= kMinZeros && std::ranges::any_of(stores(), [&](const PrecinctStore& store) {
             return coded_bytes_in(zeros, store.contributions()) >= kMinZeros;
           });
  });
}

// Once one thread has read all the packets.
bool TileIndex::is_overwritten_by(const ZeroedEnd& zeros) const {
  if (!geometry_ || store_count_ == 0) return false;
  const u64 end = body_end_ - cursor_.body.size();
  if (!damage_.empty()) return end >= zeros.begin();
  const bool has_raw_passes = std::ranges::any_of(geometry_->resolutions(), [](const Resolution& resolution) {
    return (resolution.style & (kernels::style::kBypass | kernels::style::kHt)) != 0;
  });
  return zeros.has_overwritten({end, stores_[0].contributions(), has_raw_passes});
}

void TileIndex::read_data(const Codestream& codestream, u32 tile, TileData data, const Selection& selection,
                          const std::shared_ptr<const TileGeometry>& known, WorkAllowance& allowance,
                          const Team& team) {
  geometry_.reset();
  damage_.clear();
  store_count_ = 0;
  has_unread_data_ = skips_numbers_ = has_stand_ins_ = false;
  cursor_ = {};
  body_end_ = 0;
  end_of_whole_packets_ = nullptr;
  try {
    header_.read(codestream, std::move(data));
    if (header_.parts().empty()) {
      damage_ = concat("tile ", tile, " is missing");
      return;
    }
    if (known && known->matches(header_.parameters())) {
      allowance.charge(known->work());
      geometry_ = known;
    } else {
      geometry_ = std::make_shared<TileGeometry>(codestream.size(), tile, header_.parameters(), allowance,
                                                 geometry_memory_);
    }
    const u32 layers =
        selection.layers == 0 ? geometry_->layers() : std::min(selection.layers, geometry_->layers());
    const Wanted wanted{geometry_->resolutions(), layers, selection.reduce};
    if (!read_in_parallel(wanted, allowance, team)) read_in_order(wanted, allowance);
    if (has_stand_ins_) damage_ = concat("tile ", tile, ": some of its packets were lost");
  } catch (const Error& error) {
    if (!is_damage(error)) throw;
    const u64 offset = geometry_ ? body_end_ - cursor_.body.size() : header_.parts().front().body_offset;
    damage_ = concat("tile ", tile, ": ", error.what(), ", at byte ", offset);
  }
}

void TileIndex::release() {
  geometry_.reset();
  header_ = {};
}

void TileIndex::reset(u32 stores) {
  precincts_.assign(geometry_->precinct_count(), {});
  while (stores_.size() < stores) stores_.emplace_back(memory_);
  store_count_ = stores;
  for (u32 i = 0; i < stores; ++i) stores_[i].clear();
}

// False if the tile is not worth splitting, or if anything is amiss: reading in order then finds out what.
bool TileIndex::read_in_parallel(const Wanted& wanted, WorkAllowance& allowance, const Team& team) {
  const Team readers = team.limited_to(geometry_->block_count() / tuning::kBlocksPerThread);
  if (readers.size() < 2 || geometry_->block_count() > limits::kBlocksInTile) return false;
  const PacketSplit split(header_, *geometry_, readers.size(), memory_);
  std::span<const PacketSplit::Run> runs = split.runs;
  while (!runs.empty() && std::none_of(runs.back().packets.begin(), runs.back().packets.end(), wanted)) {
    runs = runs.first(runs.size() - 1);
  }
  if (runs.empty()) return false;

  reset(split.shares);
  try {
    readers.for_each(split.shares, [&](u32 share) {
      WorkAllowance ample(limits::kBlocksInTile, 0);
      for (const PacketSplit::Run& run : runs) {
        if (split.share_of(run) != share) continue;
        PacketCursor cursor{run.bytes};
        PacketPrefetcher prefetcher;
        for (const PacketId& packet : run.packets) {
          if (cursor.body.empty() || cursor.body.front() == kLostPacket ||
              skips_past(cursor.body, u16(split.number_of(packet)))) {
            fail(Code::invalid, "a packet is lost");
          }
          prefetcher.at_packet(cursor.body);
          Precinct& precinct = precincts_[packet.precinct];
          precinct.store = share;
          stores_[share].read_packet(*geometry_, packet, wanted(packet), precinct.first_band, cursor, ample);
        }
        if (!cursor.body.empty()) fail(Code::invalid, "the packets end before their run does");
      }
    });
  } catch (const Error& error) {
    if (!is_damage(error)) throw;
    return false;
  }
  for (const PrecinctStore& store : stores()) allowance.charge(store.blocks().size());
  return true;
}

void TileIndex::read_in_order(const Wanted& wanted, WorkAllowance& allowance) {
  reset(1);
  u64 outstanding = wanted.count();
  if (outstanding == 0) return;
  later_parts_ = header_.parts();
  cursor_ = {{}, header_.packed_headers()};
  next_layers_.assign(geometry_->precinct_count(), 0);
  u16 number = 0;
  PacketPrefetcher prefetcher;
  geometry_->packet_order().walk(next_layers_, allowance, [&](const PacketId& packet) {
    if (!advance_to_data()) {
      if (may_end_early()) return false;
      fail(Code::truncated, "the data ends before the last packet");
    }
    prefetcher.at_packet(cursor_.body);
    const bool is_wanted = wanted(packet);
    skips_numbers_ |= skips_past(cursor_.body, number);
    has_stand_ins_ |= is_wanted && cursor_.headers().front() == kLostPacket;
    ++number;
    if (stores_[0].read_packet(*geometry_, packet, is_wanted, precincts_[packet.precinct].first_band, cursor_,
                               allowance)) {
      end_of_whole_packets_ = cursor_.body.data();
    }
    if (is_one_packet_ && !cursor_.body.empty()) fail(Code::invalid, "a packet is shorter than PLT says");
    return !is_wanted || --outstanding > 0;
  });
  if (wanted.reduce == 0 && wanted.layers == geometry_->layers()) check_unread_data();
}

// A header that is corrupt, or bytes that are lost, can leave packets that still parse. But they then end too
// early.
void TileIndex::check_unread_data() {
  const u64 left = cursor_.body.size();
  if (later_parts_.empty() &&
      (!header_.data().has_end_marker || (left <= kMaxPadding && left == header_.parts().back().padding))) {
    return;
  }
  u64 changes = count_changes(cursor_.body);
  has_unread_data_ = changes > 0;
  if (has_unread_data_ && header_.has_wrong_length()) {
    fail(Code::invalid, "neither its packets nor its stated length agree with the data");
  }
  for (const TilePart& part : later_parts_) changes += count_changes(part.body);
  if (changes > kMaxPadding) fail(Code::invalid, "its packets end before its data does");
}

// Moves on to the tile-part that holds the next packet. False if there is no header for one.
bool TileIndex::advance_to_data() {
  for (; cursor_.body.empty() && !later_parts_.empty(); later_parts_ = later_parts_.subspan(1)) {
    cursor_.body = later_parts_.front().body;
    is_one_packet_ = later_parts_.front().is_one_packet;
    body_end_ = later_parts_.front().body_offset + cursor_.body.size();
  }
  return !cursor_.headers().empty();
}

// Encoders sometimes leave out a tile's last packets, so that is damage only if something else speaks of a
// loss. SOP markers do: an RTP receiver drops the packets between them that did not arrive, and mends the
// lengths.
bool TileIndex::may_end_early() const {
  const TileData& data = header_.data();
  const Bytes first = data.parts.front().body;
  return data.has_end_marker && !data.lacks_parts && !data.is_guess && !header_.has_wrong_length() &&
         !first.empty() && !has_marker(first, 0, marker::kSop);
}

}  // namespace jp2cuda
