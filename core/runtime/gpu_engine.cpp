#include "core/runtime/gpu_engine.h"

#include "core/runtime/gpu_frame.h"
#include "core/runtime/host.h"
#include "kernels/tuning.h"

namespace jp2cuda {

GpuEngine::GpuEngine(std::shared_ptr<Device> device, const Config& config, WorkerPool& workers)
    : device_(std::move(device)),
      budget_(config.max_memory ? config.max_memory
                                : std::min(device_->properties().free_bytes / 2, automatic_host_budget())),
      workers_(workers),
      parallel_for_(
          [&workers](u32 count, const std::function<void(u32)>& body) { workers.parallel_for(count, body); }),
      workspaces_(device_, budget_, config.max_cached_memory),
      copiers_(ceil_div(workers.most_threads(), 4)) {}

void GpuEngine::decode(FrameTask& task, Done done) noexcept {
  const auto frame = guarded([&] { return std::make_shared<GpuFrame>(*this, task, done); });
  if (frame.ok()) return (*frame)->start_slice();
  task.frame.status = frame.status();
  done();
}

u32 GpuEngine::useful_frames(const Image::Source& source, const Area& whole) const {
  const u64 frames = tuning::kSamplesPerMultiprocessor * device_->properties().multiprocessors /
                     std::max<u64>(source.sample_count(whole), 1);
  return u32(std::clamp<u64>(frames, tuning::kFewestUsefulFrames, tuning::kMostUsefulFrames));
}

std::shared_ptr<u8> GpuEngine::allocate_host(std::size_t bytes) {
  const auto buffer = std::make_shared<Buffer>(device_, MemoryKind::pinned, bytes);
  return {buffer, buffer->data()};
}

std::unique_ptr<FramePlan> GpuEngine::take_plan() {
  const std::lock_guard lock(plans_mutex_);
  if (plans_.empty()) return std::make_unique<FramePlan>();
  std::unique_ptr<FramePlan> plan = std::move(plans_.back());
  plans_.pop_back();
  return plan;
}

void GpuEngine::return_plan(std::unique_ptr<FramePlan> plan) {
  const std::lock_guard lock(plans_mutex_);
  plans_.push_back(std::move(plan));
}

}  // namespace jp2cuda
