// The kernels for outputs that differ from the components by more than depth and layout.
#pragma once

#include "kernels/device_helpers.cuh"
#include "kernels/pack/pixels.h"

namespace jp2cuda::kernels {

// A thread takes the same sample of every channel.
static __global__ void map_channels(const MapLaunch launch) {
  for (u32 i = 0; i < launch.count; ++i) {
    const MapJob job = launch.jobs[i];
    const u32 y = global_thread() / job.width;
    if (y < job.height) map_sample(job, launch.palette, global_thread() % job.width, y);
  }
}

static __global__ void pack_picture(const PackLaunch launch) {
  const u32 cell_y = global_thread() / cells_across(launch);
  if (cell_y < cells_down(launch)) pack_cell(launch, global_thread() % cells_across(launch), cell_y);
}

}  // namespace jp2cuda::kernels
