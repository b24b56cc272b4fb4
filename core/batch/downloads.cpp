#include "core/batch/downloads.h"

#include <cstring>

#include "core/base/tuning.h"

namespace jp2cuda {

std::size_t Downloads::add(Memory memory, std::span<const Plane> planes, std::span<const PlaneSize> sizes) {
  constexpr std::size_t kMaxDirectPlanes = 4;
  const Route route = memory == Memory::device                                        ? Route::none
                      : memory == Memory::pinned && planes.size() <= kMaxDirectPlanes ? Route::direct
                                                                                      : Route::staged;
  for (std::size_t i = 0; i < planes.size(); ++i) {
    const bool empty = sizes[i].row_bytes == 0 || sizes[i].rows == 0;
    Entry& entry = entries_.emplace_back(Entry{planes[i], sizes[i], empty ? Route::none : route, 0});
    if (entry.route == Route::none) continue;
    entry.offset = (route == Route::staged ? staged_ : direct_).take(entry.pitch() * entry.size.rows);
  }
  return entries_.size() - planes.size();
}

void Downloads::bind(u8* device, u8* staging) {
  device_ = device;
  staging_ = staging;
}

Plane Downloads::on_device(const Entry& entry) const {
  if (entry.route == Route::none) return entry.destination;
  return {device_ + (entry.route == Route::direct ? staged_.size() : 0) + entry.offset, entry.pitch()};
}

std::vector<Plane> Downloads::device_planes(std::size_t first, std::size_t count) const {
  std::vector<Plane> planes(count);
  for (std::size_t i = 0; i < count; ++i) planes[i] = on_device(entries_[first + i]);
  return planes;
}

void Downloads::queue(Stream& stream) const {
  if (const u64 bytes = staging_bytes()) stream.download({staging_, bytes}, {device_, bytes}, {bytes, 1});
  for (const Entry& entry : entries_) {
    if (entry.route == Route::direct) stream.download(entry.destination, on_device(entry), entry.size);
  }
}

// Each thread takes a range of the staging buffer, and so the rows that start in it.
void Downloads::copy_out(const Team& team) const {
  const auto shares = u32(std::min<u64>(ceil_div(staging_bytes(), tuning::kMaxChunk), team.size()));
  team.for_each(shares, [&](u32 share) {
    for (const Entry& entry : entries_) {
      if (entry.route != Route::staged) continue;
      const auto first_row = [&](u32 of_share) {
        const u64 start = std::max(staging_bytes() * of_share / shares, entry.offset);
        return std::min<u64>(ceil_div(start - entry.offset, entry.pitch()), entry.size.rows);
      };
      for (u64 row = first_row(share), end = first_row(share + 1); row < end; ++row) {
        std::memcpy(static_cast<u8*>(entry.destination.data) + row * entry.destination.pitch,
                    staging_ + entry.offset + row * entry.pitch(), entry.size.row_bytes);
      }
    }
  });
}

void Downloads::list_red_zones(u64 base, std::vector<ByteRange>& zones) const {
  staged_.list_red_zones(base, zones);
  direct_.list_red_zones(base + staged_.size(), zones);
}

}  // namespace jp2cuda
