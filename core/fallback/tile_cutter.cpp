#include "core/fallback/tile_cutter.h"

namespace jp2cuda {
namespace {

// Bytes of peak resident memory, measured with OpenJPEG 2.5.0 and rounded up. It sets up the whole of a tile,
// however little of it is asked for.
constexpr u64 kOfCodec = 128 << 10;
constexpr u64 kOfComponent = 4200;
constexpr u64 kOfResolution = 400;
constexpr u64 kOfPrecinct = 200;
constexpr u64 kOfBlock = 420;
constexpr u64 kOfContribution = 64;
constexpr u64 kOfPacketSlot = 2;
constexpr u64 kOfThread = 64 << 10;
constexpr u64 kOfWaveletLine = 64;  // for each thread, and each sample of the tile's longer side
constexpr u64 kOfWholeTileSample = 4;
constexpr u64 kOfAreaSample = 12;         // in its code-block, in the tile, and in the result
constexpr u64 kOfAreaWaveletSample = 12;  // of one component at a time

// Over all levels, the code-blocks behind an area reach about this many blocks beyond each of its edges.
constexpr i64 kReachInBlocks = 3;

// Areas are not cut below twice this many pixels a side, since those blocks would be nearly all the work.
constexpr u64 kMinSide = 64;

// Compressed bytes that are worth starting a thread for.
constexpr u64 kClassicBytesOfThread = 4 << 10;
constexpr u64 kHtBytesOfThread = 64 << 10;

}  // namespace

TileCutter::TileCutter(const Image::Source& source, const TileCounts& counts, const Area& wanted, u32 reduce)
    : size_(source.codestream.size()),
      counts_(counts),
      reduce_(source.levels_dropped(reduce)),
      tile_(size_.tile_area(counts.tile)) {
  for (u32 c = 0; c < size_.components.size(); ++c) {
    margin_ = std::max<i64>({margin_, size_.components[c].step_x, size_.components[c].step_y});
    has_empty_component_ |= size_.component_area(tile_, c, reduce_).empty();
  }
  // A pixel may show a sample that lies up to a step away.
  const i64 scale = i64(1) << reduce;
  wanted_ = Area::within(tile_, (wanted.x0 - margin_) * scale, (wanted.y0 - margin_) * scale,
                         (wanted.x1 + margin_) * scale, (wanted.y1 + margin_) * scale);
  margin_ <<= reduce_;
}

TileCutter::Cut TileCutter::uncut(u32 threads) const {
  return 2 * wanted_.count() <= tile_.count() ? part_cut(wanted_, threads) : cheaper_cut(wanted_, threads);
}

// Every call sets up the tile again. Leaving each room for samples in proportion keeps the time linear.
u64 TileCutter::min_bytes() const {
  const u64 whole = cheaper_cut(wanted_, 1).bytes;
  if (counts_.ht || has_empty_component_) return whole;
  // No area that add_cuts() ends with is larger than this one, in the middle of the tile.
  const i64 reach = i64(kMinSide) << reduce_;
  const i64 x = tile_.x0 + tile_.width() / 2;
  const i64 y = tile_.y0 + tile_.height() / 2;
  const u64 smallest = cheaper_cut(Area::within(tile_, x - reach, y - reach, x + reach, y + reach), 1).bytes;
  return std::min(whole, std::max(smallest, structure_bytes() + structure_bytes() / 4));
}

std::vector<TileCutter::Cut> TileCutter::cuts(u64 room, u32 threads) const {
  if (const Cut cut = uncut(threads); cut.bytes <= room) return {cut};
  const u64 spare = room - min_bytes();
  while (threads > 1 && thread_bytes(threads) - thread_bytes(1) > spare / 2) threads /= 2;
  std::vector<Cut> cuts;
  add_cuts(wanted_, room, threads, cuts);
  return cuts;
}

void TileCutter::add_cuts(const Area& area, u64 room, u32 threads, std::vector<Cut>& cuts) const {
  const Cut cut = cheaper_cut(area, threads);
  if (cut.bytes <= room || std::max(area.width(), area.height()) <= 2 * kMinSide << reduce_) {
    cuts.push_back(cut);
    return;
  }
  Area first = area;
  Area second = area;
  if (area.width() > area.height()) {
    first.x1 = second.x0 = area.x0 + area.width() / 2;
  } else {
    first.y1 = second.y0 = area.y0 + area.height() / 2;
  }
  add_cuts(first, room, threads, cuts);
  add_cuts(second, room, threads, cuts);
}

TileCutter::Cut TileCutter::whole_cut(const Area& area, u32 threads) const {
  threads = u32(
      std::clamp<u64>(counts_.bytes / (counts_.ht ? kHtBytesOfThread : kClassicBytesOfThread), 1, threads));
  return {area, tile_, threads, structure_bytes() + thread_bytes(threads) + whole_tile_bytes()};
}

TileCutter::Cut TileCutter::part_cut(const Area& area, u32 threads) const {
  const Cut whole = whole_cut(area, threads);
  if (counts_.ht || has_empty_component_) return whole;
  return {area, grown(area), whole.threads, whole.bytes - whole_tile_bytes() + area_bytes(grown(area))};
}

// A whole tile takes far less memory for each sample than a part of it does.
TileCutter::Cut TileCutter::cheaper_cut(const Area& area, u32 threads) const {
  const Cut whole = whole_cut(area, threads);
  const Cut part = part_cut(area, threads);
  return part.bytes < whole.bytes ? part : whole;
}

// Far enough that every component has a sample in it.
Area TileCutter::grown(const Area& area) const {
  return Area::within(tile_, area.x0 - margin_, area.y0 - margin_, area.x1 + margin_, area.y1 + margin_);
}

u64 TileCutter::structure_bytes() const {
  return kOfCodec + counts_.bytes + size_.components.size() * kOfComponent +
         counts_.resolutions * kOfResolution + counts_.precincts * kOfPrecinct + counts_.blocks * kOfBlock +
         counts_.contributions * kOfContribution + counts_.packet_slots * kOfPacketSlot;
}

u64 TileCutter::thread_bytes(u32 threads) const {
  const Area reduced = tile_.reduced(reduce_);
  return threads * (kOfThread + std::max(reduced.width(), reduced.height()) * kOfWaveletLine);
}

u64 TileCutter::whole_tile_bytes() const {
  u64 samples = 0;
  for (u32 c = 0; c < size_.components.size(); ++c) {
    samples += size_.component_area(tile_, c, reduce_).count();
  }
  // With an empty component the samples are copied twice on their way out.
  return samples * kOfWholeTileSample * (has_empty_component_ ? 3 : 1);
}

u64 TileCutter::area_bytes(const Area& area) const {
  const i64 reach_x = kReachInBlocks * counts_.block.width;
  const i64 reach_y = kReachInBlocks * counts_.block.height;
  u64 samples = 0;
  u64 largest = 0;
  for (u32 c = 0; c < size_.components.size(); ++c) {
    const Area own = size_.component_area(area, c, reduce_);
    const u64 count = Area::within(size_.component_area(tile_, c, reduce_), own.x0 - reach_x,
                                   own.y0 - reach_y, own.x1 + reach_x, own.y1 + reach_y)
                          .count();
    samples += count;
    largest = std::max(largest, count);
  }
  return samples * kOfAreaSample + largest * kOfAreaWaveletSample;
}

}  // namespace jp2cuda
