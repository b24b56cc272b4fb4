// The way back for a slice whose destination is in host memory.
//
// The kernels write to planes in the frame's device buffer. A few pinned planes are filled from there
// directly. Anything else comes down in one copy to the staging buffer, and host threads take it from there.
#pragma once

#include "core/plan/frame_plan.h"
#include "core/runtime/device.h"

namespace jp2cuda {

class Download {
 public:
  Download(Memory memory, std::vector<Plane> planes, std::vector<PlaneSize> sizes);

  // Both are 0 for a destination in device memory.
  u64 device_bytes() const { return arena_.size(); }
  u64 pinned_bytes() const { return staged_ ? arena_.size() : 0; }

  // Takes that memory, and returns the planes that the kernels are to write.
  std::vector<Plane> bind(u8* device, u8* pinned);

  void queue(Stream& stream) const;

  // Once the stream is idle, if pinned_bytes() is not 0.
  void copy_out(const ParallelFor& parallel_for) const;

 private:
  Plane plane_in(u8* buffer, std::size_t index) const {
    return {buffer + offsets_[index], pitch_of(sizes_[index])};
  }
  static u64 pitch_of(const PlaneSize& size) { return round_up(size.row_bytes, 8); }

  std::vector<Plane> planes_;
  std::vector<PlaneSize> sizes_;
  std::vector<u64> offsets_;
  Arena arena_;
  bool staged_;
  u8* device_ = nullptr;
  u8* pinned_ = nullptr;
};

}  // namespace jp2cuda
