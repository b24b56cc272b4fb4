// The kernels for outputs that differ from the components by more than depth and layout.
#pragma once

#include "kernels/device_helpers.cuh"
#include "kernels/pack/channels.h"
#include "kernels/pack/pixels.h"
#include "kernels/pack/resample.h"

namespace jp2cuda::kernels {

// The job that this thread block belongs to.
template <class Job>
JP2_DEVICE const Job& job_of_block(const Job* jobs, u32 count) {
  return find_job(jobs, count, blockIdx.x, [](const Job& job) { return job.first_block; });
}

JP2_DEVICE u32 thread_in_job(u32 first_block) {
  return (blockIdx.x - first_block) * blockDim.x + threadIdx.x;
}

static __global__ void map_channels(const MapLaunch launch) {
  const MapJob job = job_of_block(launch.jobs, launch.count);
  const u32 sample = thread_in_job(job.first_block);
  if (sample / job.width < job.height) {
    map_sample(job, launch.palette, sample % job.width, sample / job.width);
  }
}

JP2_DEVICE void pack_own_cell(const PackJob& job) {
  const u32 cell = thread_in_job(job.first_block);
  const u32 cell_y = cell / job.cells_across();
  if (cell_y < job.cells_down()) pack_cell(job, cell % job.cells_across(), cell_y);
}

// As a parameter, the job is read from constant memory at no cost.
static __global__ void pack_picture(const PackJob job) { pack_own_cell(job); }

static __global__ void pack_pictures(const PackLaunch launch) {
  __shared__ PackJob job;
  load_shared(job, job_of_block(launch.jobs, launch.count));
  pack_own_cell(job);
}

static __global__ void __launch_bounds__(tuning::kPlainThreads) resample_arrays(const ResampleLaunch launch) {
  __shared__ ResampleJob job;
  load_shared(job, job_of_block(launch.jobs, launch.count));
  const u32 strip = thread_in_job(job.first_block);
  resample_strip(launch, job, strip % job.width, strip / job.width * ResampleJob::kStripHeight);
}

}  // namespace jp2cuda::kernels
