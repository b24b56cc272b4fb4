// Copies many small rectangles in one launch. A call to the driver for each would cost more than its bytes.
#pragma once

#include "kernels/copy_jobs.h"
#include "kernels/device_helpers.cuh"

namespace jp2cuda::kernels {

template <class Unit>
JP2_DEVICE void copy_in_units(const CopyJob& job) {
  const u32 across = job.row_bytes / u32(sizeof(Unit));
  for (u32 i = threadIdx.x; i < across * job.rows; i += blockDim.x) {
    const u32 row = i / across;
    const u32 column = i % across;
    reinterpret_cast<Unit*>(job.to + row * job.to_pitch)[column] =
        reinterpret_cast<const Unit*>(job.from + row * job.from_pitch)[column];
  }
}

static __global__ void __launch_bounds__(tuning::kPlainThreads) copy_rectangles(const CopyLaunch launch) {
  for (u32 index = blockIdx.x; index < launch.count; index += launch.blocks) {
    const CopyJob job = launch.jobs[index];
    const u64 offsets = reinterpret_cast<std::uintptr_t>(job.to) |
                        reinterpret_cast<std::uintptr_t>(job.from) | job.to_pitch | job.from_pitch |
                        job.row_bytes;
    if (offsets % sizeof(uint4) == 0) {
      copy_in_units<uint4>(job);
    } else if (offsets % sizeof(u32) == 0) {
      copy_in_units<u32>(job);
    } else {
      copy_in_units<u8>(job);
    }
  }
}

}  // namespace jp2cuda::kernels
