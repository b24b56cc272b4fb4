// The resampling step on a GPU: one launch for all of a wave's arrays, and their way to the host.
#include <cstring>

#include "core/engine/gpu_engine.h"

namespace jp2cuda {

// The tables go up from the start of the pinned buffer to the start of the device's.
Routine GpuEngine::resample(Resampling& step) {
  using namespace kernels;
  Downloads downloads(device_, step.bands.size() == 1);
  std::vector<std::size_t> first_planes;
  first_planes.reserve(step.bands.size());
  for (const auto& [memory, planes, sizes] : step.bands) {
    first_planes.push_back(downloads.add(memory, planes, sizes));
  }
  Arena tables;
  const u64 jobs_at = tables.take(step.jobs.size() * sizeof(ResampleJob));
  const u64 tiles_at = tables.take(step.tiles.size() * sizeof(SourceTile));
  const u64 copies_at = tables.take(downloads.copy_jobs() * sizeof(CopyJob));
  Arena on_host = tables;
  const u64 overflows_at = on_host.take(step.bands.size() * sizeof(u32));
  const u64 staging_at = on_host.take(downloads.staging_bytes());

  Ledger::Workspace workspace(ledger_, workers_,
                              {tables.size() + downloads.device_bytes(), on_host.size(), 0});
  co_await workspace.open();
  u8* const device = workspace.device();
  u8* const pinned = workspace.pinned();
  Stream& stream = workspace.stream();
  downloads.bind(device + tables.size(), pinned + staging_at, at_offset<CopyJob>(pinned, copies_at),
                 at_offset<CopyJob>(device, copies_at));
  ResampleLaunch launch{
      at_offset<ResampleJob>(device, jobs_at), 0,          0,
      at_offset<SourceTile>(device, tiles_at), step.store, at_offset<u32>(pinned, overflows_at)};
  for (const Resampling::Job& each : step.jobs) {
    const u32 band = each.job.flag;
    ResampleJob& job = at_offset<ResampleJob>(pinned, jobs_at)[launch.count++];
    job = each.bound_to(downloads.device_planes(first_planes[band], step.bands[band].planes.size()));
    job.first_block = std::exchange(launch.blocks, launch.blocks + job.blocks());
  }
  std::ranges::copy(step.tiles, at_offset<SourceTile>(pinned, tiles_at));
  std::fill_n(launch.overflows, step.bands.size(), 0);

  Status failure;
  try {
    stream.clear_red_zones();
    stream.upload(device, pinned, tables.size());
    if (step.destination_free) stream.follow(*step.destination_free);
    stream.launch(launch);
    for (const Launch& copy : downloads.launches()) stream.launch(copy);
    downloads.queue_transfers(stream);
    co_await watcher_.idle(stream, StreamWatcher::Wait::resampling, launch.blocks, false);
  } catch (const std::exception&) {
    failure = current_failure();
  }
  if (!failure.ok()) co_await wait_after_failure(workspace, std::move(failure));
  std::copy_n(launch.overflows, step.bands.size(), step.overflows.begin());
  if (downloads.staging_bytes() > 0) {
    co_await workers_.turn();
    downloads.copy_out(workers_);
  }
  co_await workspace.close();
}

}  // namespace jp2cuda
