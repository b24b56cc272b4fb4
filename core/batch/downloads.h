// The way back for a batch's destinations in host memory.
//
// The kernels write to planes in the batch's device buffer. A lone picture's pinned planes are filled from
// there by a transfer each, if it has only a few. So are a batch's large ones, and one kernel fills
// its small ones. All others come down in one transfer to the staging buffer, and host threads take them from
// there.
#pragma once

#include <span>

#include "core/base/worker_pool.h"
#include "core/layout/arena.h"
#include "core/memory/plane_copies.h"

namespace jp2cuda {

class Downloads {
 public:
  Downloads() = default;
  Downloads(const Device& device, bool is_lone_picture) : gpu_(&device), is_lone_picture_(is_lone_picture) {}

  // Returns the number of the first of these planes.
  std::size_t add(Memory memory, std::span<const Plane> planes, std::span<const PlaneSize> sizes);

  u64 device_bytes() const { return staged_.size() + unstaged_.size(); }
  u64 staging_bytes() const { return staged_.size(); }
  u64 copy_jobs() const { return copy_jobs_; }

  // Takes that memory, and writes the jobs into a table that is to go to `jobs_on_device`.
  void bind(u8* device, u8* staging, kernels::CopyJob* jobs, const kernels::CopyJob* jobs_on_device);

  // The planes that the kernels are to write.
  std::vector<Plane> device_planes(std::size_t first, std::size_t count) const;

  // In this order, after the kernels that write the planes.
  std::vector<kernels::Launch> launches() const;
  void queue_transfers(Stream& stream) const;
  bool has_transfers() const { return has_transfers_; }

  // Once the stream is idle, if staging_bytes() is not 0.
  void copy_out(WorkerPool& workers) const;

  void list_red_zones(u64 base, std::vector<ByteRange>& zones) const;

 private:
  enum class Route { none, direct, by_kernel, staged };

  struct Entry {
    Plane destination;
    PlaneSize size;
    Route route;
    u64 offset;

    u64 pitch() const { return round_up(size.row_bytes, 8); }
  };

  Route route_of(Memory memory, const Plane& plane, const PlaneSize& size, std::size_t planes) const;
  Plane on_device(const Entry& entry) const;

  const Device* gpu_ = nullptr;
  bool is_lone_picture_ = true;
  std::vector<Entry> entries_;
  Arena staged_;
  Arena unstaged_;  // follows it on the device
  u64 copy_jobs_ = 0;
  bool has_transfers_ = false;
  u8* device_ = nullptr;
  u8* staging_ = nullptr;
  const kernels::CopyJob* jobs_on_device_ = nullptr;
};

}  // namespace jp2cuda
