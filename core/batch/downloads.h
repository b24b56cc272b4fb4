// The way back for a batch's destinations in host memory.
//
// The kernels write to planes in the batch's device buffer. Pinned planes are filled from there directly, if
// a picture has only a few. All others come down in one transfer to the staging buffer, and host threads take
// them from there.
#pragma once

#include <span>

#include "core/base/worker_pool.h"
#include "core/device/device.h"
#include "core/layout/arena.h"

namespace jp2cuda {

class Downloads {
 public:
  // Returns the number of the first of these planes.
  std::size_t add(Memory memory, std::span<const Plane> planes, std::span<const PlaneSize> sizes);

  u64 device_bytes() const { return staged_.size() + direct_.size(); }
  u64 staging_bytes() const { return staged_.size(); }

  // Takes that memory.
  void bind(u8* device, u8* staging);

  // The planes that the kernels are to write.
  std::vector<Plane> device_planes(std::size_t first, std::size_t count) const;

  void queue(Stream& stream) const;

  // Once the stream is idle, if staging_bytes() is not 0.
  void copy_out(const Team& team) const;

  void list_red_zones(u64 base, std::vector<ByteRange>& zones) const;

 private:
  enum class Route { none, direct, staged };

  struct Entry {
    Plane destination;
    PlaneSize size;
    Route route;
    u64 offset;

    u64 pitch() const { return round_up(size.row_bytes, 8); }
  };

  Plane on_device(const Entry& entry) const;

  std::vector<Entry> entries_;
  Arena staged_;
  Arena direct_;  // follows it on the device
  u8* device_ = nullptr;
  u8* staging_ = nullptr;
};

}  // namespace jp2cuda
