#include "core/batch/downloads.h"

#include <cstring>

#include "core/base/tuning.h"

namespace jp2cuda {

// A kernel that wrote to memory that is only said to be pinned would kill the context.
Downloads::Route Downloads::route_of(Memory memory, const Plane& plane, const PlaneSize& size,
                                     std::size_t planes) const {
  constexpr std::size_t kMaxDirectPlanes = 4;
  if (memory == Memory::device || size.row_bytes == 0 || size.rows == 0) return Route::none;
  if (memory == Memory::host) return Route::staged;
  if (is_lone_picture_) return planes <= kMaxDirectPlanes ? Route::direct : Route::staged;
  if (size.row_bytes * size.rows >= tuning::kMinDirectDownload) return Route::direct;
  const Bytes extent(static_cast<const u8*>(plane.data), (size.rows - 1) * plane.pitch + size.row_bytes);
  return gpu_->is_mapped(extent) ? Route::by_kernel : Route::staged;
}

std::size_t Downloads::add(Memory memory, std::span<const Plane> planes, std::span<const PlaneSize> sizes) {
  for (std::size_t i = 0; i < planes.size(); ++i) {
    const Route route = route_of(memory, planes[i], sizes[i], planes.size());
    Entry& entry = entries_.emplace_back(Entry{planes[i], sizes[i], route, 0});
    if (route == Route::none) continue;
    entry.offset = (route == Route::staged ? staged_ : unstaged_).take(entry.pitch() * entry.size.rows);
    if (route == Route::by_kernel) copy_jobs_ += count_copy_jobs(entry.size);
    has_transfers_ |= route != Route::by_kernel;
  }
  return entries_.size() - planes.size();
}

void Downloads::bind(u8* device, u8* staging, kernels::CopyJob* jobs,
                     const kernels::CopyJob* jobs_on_device) {
  device_ = device;
  staging_ = staging;
  jobs_on_device_ = jobs_on_device;
  for (const Entry& entry : entries_) {
    if (entry.route != Route::by_kernel) continue;
    jobs = write_copy_jobs({entry.destination, on_device(entry), entry.size}, jobs);
  }
}

Plane Downloads::on_device(const Entry& entry) const {
  if (entry.route == Route::none) return entry.destination;
  return {device_ + (entry.route == Route::staged ? 0 : staged_.size()) + entry.offset, entry.pitch()};
}

std::vector<Plane> Downloads::device_planes(std::size_t first, std::size_t count) const {
  std::vector<Plane> planes(count);
  for (std::size_t i = 0; i < count; ++i) planes[i] = on_device(entries_[first + i]);
  return planes;
}

std::vector<kernels::Launch> Downloads::launches() const {
  if (copy_jobs_ == 0) return {};
  return {kernels::CopyLaunch{jobs_on_device_, u32(copy_jobs_), tuning::kBlocksToDownload}};
}

void Downloads::queue_transfers(Stream& stream) const {
  if (const u64 bytes = staging_bytes()) stream.download({staging_, bytes}, {device_, bytes}, {bytes, 1});
  for (const Entry& entry : entries_) {
    if (entry.route == Route::direct) stream.download(entry.destination, on_device(entry), entry.size);
  }
}

// Each thread takes a range of the staging buffer, and so the rows that start in it. A share takes so
// long that it is worth waking a thread for, however many batches are in flight.
void Downloads::copy_out(WorkerPool& workers) const {
  const Team team(workers, ceil_div(staging_bytes(), tuning::kMaxChunk));
  const u32 shares = team.size();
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
  unstaged_.list_red_zones(base + staged_.size(), zones);
}

}  // namespace jp2cuda
