#include "core/decoder/scheduler.h"

#include "core/fallback/cpu_engine.h"
#include "core/plan/slicer.h"
#include "core/runtime/gpu_engine.h"
#include "core/runtime/host.h"
#include "kernels/tuning.h"

namespace jp2cuda {

Scheduler::Scheduler(const Config& config, const std::shared_ptr<Device>& device)
    : max_frames_(config.max_frames_in_flight),
      has_device_(device != nullptr),
      workers_(config.max_threads ? config.max_threads
                                  : std::min(available_cores(), device ? tuning::kMostHostThreads : ~0U)) {
  if (device) {
    engine_ = std::make_unique<GpuEngine>(device, config, workers_);
  } else {
    engine_ = std::make_unique<CpuEngine>(config, workers_);
  }
}

Scheduler::~Scheduler() {
  queue_.cancel();
  while (queue_.pop()) {
  }
}

void Scheduler::submit(Request request) {
  const Area whole = request.image.source().selected_area(request.selection);
  check_destination(request.image.source(), whole, request.destination);
  if (request.destination.memory == Memory::device && !has_device_) {
    fail(Code::bad_request, "the cpu backend cannot write to device memory");
  }
  const u64 bytes = estimate_working_bytes(request.image.source(), whole, request.selection.reduce);
  const u32 limit = depth_limit(request, whole);
  queue_.push(std::move(request), whole, bytes, limit);
  start_frames();
}

void Scheduler::start_frames() {
  while (FrameQueue::Entry* entry = queue_.admit(engine_->memory_budget())) {
    try {
      workers_.post([this, entry] { engine_->decode(entry->task, [this, entry] { end_frame(*entry); }); });
    } catch (const std::exception&) {
      entry->task.frame.status = current_failure();
      queue_.release(*entry);
      queue_.finish(*entry);
    }
  }
}

// Finishing comes last: once its last frame has finished, the scheduler may be destroyed.
void Scheduler::end_frame(FrameQueue::Entry& entry) {
  queue_.release(entry);
  start_frames();
  queue_.finish(entry);
}

u32 Scheduler::depth_limit(const Request& request) const {
  return depth_limit(request, request.image.source().selected_area(request.selection));
}

// A frame in flight takes its working memory and its destination, and both count against the budget.
u32 Scheduler::depth_limit(const Request& request, const Area& whole) const {
  const Image::Source& source = request.image.source();
  u64 bytes = estimate_working_bytes(source, whole, request.selection.reduce) + 1;
  for (const PlaneSize& plane : plane_sizes_of(source, whole, request.destination.layout)) {
    bytes += plane.row_bytes * plane.rows;
  }
  const u32 wanted = max_frames_ ? max_frames_ : engine_->useful_frames(source, whole);
  return u32(std::clamp<u64>(engine_->memory_budget() / bytes, 1, wanted));
}

Stats Scheduler::stats() const {
  Stats stats = queue_.stats();
  engine_->add_stats(stats);
  return stats;
}

}  // namespace jp2cuda
