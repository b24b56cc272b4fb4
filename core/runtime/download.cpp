#include "core/runtime/download.h"

#include <cstring>

#include "kernels/tuning.h"

namespace jp2cuda {

Download::Download(Memory memory, std::vector<Plane> planes, std::vector<PlaneSize> sizes)
    : planes_(std::move(planes)),
      sizes_(std::move(sizes)),
      staged_(memory == Memory::host || planes_.size() > 4) {
  if (memory == Memory::device) return;
  for (const PlaneSize& size : sizes_) offsets_.push_back(arena_.take(pitch_of(size) * size.rows));
}

std::vector<Plane> Download::bind(u8* device, u8* pinned) {
  device_ = device;
  pinned_ = pinned;
  std::vector<Plane> planes = planes_;
  for (std::size_t i = 0; i < offsets_.size(); ++i) planes[i] = plane_in(device, i);
  return planes;
}

void Download::queue(Stream& stream) const {
  if (const u64 bytes = pinned_bytes()) {
    return stream.download({pinned_, bytes}, {device_, bytes}, {bytes, 1});
  }
  for (std::size_t i = 0; i < offsets_.size(); ++i) {
    if (sizes_[i].row_bytes > 0 && sizes_[i].rows > 0) {
      stream.download(planes_[i], plane_in(device_, i), sizes_[i]);
    }
  }
}

void Download::copy_out(const ParallelFor& parallel_for) const {
  const auto shares =
      u32(std::min(ceil_div(pinned_bytes(), tuning::kLargestUpload), u64(tuning::kMostHostThreads)));
  parallel_for(shares, [&](u32 share) {
    for (std::size_t i = 0; i < planes_.size(); ++i) {
      const Plane from = plane_in(pinned_, i);
      const u64 rows = sizes_[i].row_bytes > 0 ? sizes_[i].rows : 0;
      for (u64 row = rows * share / shares; row < rows * (share + 1) / shares; ++row) {
        std::memcpy(static_cast<u8*>(planes_[i].data) + row * planes_[i].pitch,
                    static_cast<u8*>(from.data) + row * from.pitch, sizes_[i].row_bytes);
      }
    }
  });
}

}  // namespace jp2cuda
