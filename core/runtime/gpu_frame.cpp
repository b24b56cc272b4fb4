#include "core/runtime/gpu_frame.h"

#include <utility>

#include "core/runtime/stage_scope.h"
#include "kernels/tuning.h"

namespace jp2cuda {
namespace {

constexpr Stage kDeviceStages[] = {Stage::blocks, Stage::wavelet, Stage::pack, Stage::download};
static_assert(2 * std::size(kDeviceStages) <= Stream::kMarks);

u32 mark_index(Stage stage, bool end) { return 2 * (u32(stage) - u32(Stage::blocks)) + end; }

}  // namespace

GpuFrame::GpuFrame(GpuEngine& engine, FrameTask& task, Engine::Done done)
    : engine_(engine),
      task_(task),
      done_(std::move(done)),
      slicer_(task.source(), task.whole, task.request.selection.reduce, engine.budget_) {}

void GpuFrame::queue_upload() {
  if (task_.cancelled) fail(Code::cancelled, "cancelled");
  std::unique_ptr<FramePlan> plan = engine_.take_plan();
  while (!prepare_slice(*plan)) {
  }
  engine_.return_plan(std::move(plan));
  if (task_.frames_in_flight < tuning::kFramesToPaceUploads) return queue_blocks();
  when_idle(StreamWatcher::Wait::upload, &GpuFrame::queue_blocks);
}

// Plans and uploads the current slice. False if it did not fit, and has been made smaller.
bool GpuFrame::prepare_slice(FramePlan& plan) {
  const Request& request = task_.request;
  const OutputPlan output(task_.source(), request.destination.layout, request.selection.reduce, task_.whole,
                          slicer_.slice());
  build_plan(plan, output);
  Download& download = download_.emplace(request.destination.memory,
                                         output.slice_of(request.destination.planes), output.plane_sizes());

  Arena pinned;
  pinned.take(plan.staged_bytes());
  const u64 damage_offset = pinned.take(sizeof(u32));
  const u64 download_offset = pinned.take(download.pinned_bytes());
  try {
    if (!plan.addressable()) {
      fail(Code::out_of_memory, "two rows of the picture are too much to decode at once; choose a region");
    }
    workspace_ = engine_.workspaces_.acquire(plan.device_bytes() + download.device_bytes(), pinned.size());
  } catch (const Error& error) {
    if (error.code() == Code::out_of_memory && slicer_.shrink()) return false;
    throw;
  }

  u8* const staging = workspace_.pinned.data();
  u8* const device = workspace_.device.data();
  damage_word_ = at_offset<u32>(staging, damage_offset);
  *damage_word_ = 0;
  const std::vector<Plane> planes = download.bind(device + plan.device_bytes(), staging + download_offset);
  upload(plan, planes);
  task_.note_damage(plan.damage());
  task_.blocks += plan.block_count();
  task_.bytes_uploaded += plan.staged_bytes();
  return true;
}

// Threads read and plan tile by tile, so the time of the two stages is shared out afterwards.
void GpuFrame::build_plan(FramePlan& plan, const OutputPlan& output) {
  StageTimes& times = task_.frame.times;
  const auto before = times[std::size_t(Stage::plan)];
  {
    const StageRange range(Stage::parse);
    const TimedStage timed(task_, Stage::plan);
    const PlanSettings settings{engine_.workers_.most_threads(),
                                engine_.device_->properties().multiprocessors, task_.frames_in_flight,
                                task_.request.time_stages};
    plan.build(task_.source().codestream, task_.request.selection, output, settings, engine_.parallel_for_);
  }
  const auto parse = std::chrono::duration_cast<std::chrono::nanoseconds>(
      (times[std::size_t(Stage::plan)] - before) * plan.parse_share());
  times[std::size_t(Stage::parse)] += parse;
  times[std::size_t(Stage::plan)] -= parse;
}

// Each batch goes up as soon as it is staged. A small frame's only batch goes together with the tables.
void GpuFrame::upload(const FramePlan& plan, const std::vector<Plane>& planes) {
  const TimedStage timed(task_, Stage::upload);
  u8* const staging = workspace_.pinned.data();
  u8* const device = workspace_.device.data();
  const auto send = [&](FramePlan::Range range) {
    workspace_.stream->upload(device + range.offset, staging + range.offset, range.bytes);
  };
  const auto write_tables = [&] { launches_ = plan.write_tables(staging, device, planes, damage_word_); };
  if (plan.batch_count() == 1) {
    write_tables();
    plan.stage_batch(0, staging);
    return send({0, plan.staged_bytes()});
  }
  engine_.parallel_for_(1 + plan.batch_count(), [&](u32 index) {
    if (index == 0) write_tables();
    send(index == 0 ? plan.tables() : plan.stage_batch(index - 1, staging));
  });
}

void GpuFrame::queue_blocks() {
  queue(Stage::blocks, launches_.blocks);
  if (launches_.blocks_take_long) return when_idle(StreamWatcher::Wait::blocks, &GpuFrame::queue_picture);
  queue_picture();
}

void GpuFrame::queue_picture() {
  if (void* other = task_.request.destination.after_stream) workspace_.stream->follow(other);
  queue(Stage::wavelet, launches_.wavelet);
  queue(Stage::pack, launches_.pack);
  {
    const StageRange range(Stage::download);
    mark(Stage::download, false);
    download_->queue(*workspace_.stream);
    mark(Stage::download, true);
  }
  when_idle(StreamWatcher::Wait::frame, &GpuFrame::after_picture);
}

void GpuFrame::queue(Stage stage, const std::vector<kernels::Launch>& launches) {
  const StageRange range(stage);
  mark(stage, false);
  for (const kernels::Launch& launch : launches) workspace_.stream->launch(launch);
  mark(stage, true);
  task_.launches += launches.size();
}

void GpuFrame::mark(Stage stage, bool end) {
  if (task_.request.time_stages) workspace_.stream->mark(mark_index(stage, end));
}

void GpuFrame::after_picture() {
  if (*damage_word_ != 0) {
    task_.note_damage(concat("tile ", launches_.tile_at(*damage_word_ - 1), ": a code-block is corrupt"));
  }
  if (task_.request.time_stages) {
    for (const Stage stage : kDeviceStages) {
      task_.frame.times[std::size_t(stage)] +=
          workspace_.stream->time_between(mark_index(stage, false), mark_index(stage, true));
    }
  }
  if (download_->pinned_bytes() == 0) return end_slice();
  on_thread(engine_.copiers_, &GpuFrame::copy_out);
}

void GpuFrame::copy_out() {
  {
    const TimedStage timed(task_, Stage::download);
    download_->copy_out(engine_.parallel_for_);
  }
  end_slice();
}

void GpuFrame::end_slice() {
  engine_.workspaces_.release(std::exchange(workspace_, {}));
  if (slicer_.advance()) return on_thread(engine_.workers_, &GpuFrame::queue_upload);
  done_();
}

void GpuFrame::attempt(Step step) noexcept {
  try {
    (this->*step)();
  } catch (const std::exception&) {
    abandon(current_failure());
  }
}

void GpuFrame::when_idle(StreamWatcher::Wait kind, Step step) {
  engine_.watcher_.when_idle(*workspace_.stream, kind,
                             [self = shared_from_this(), step](const Status& status) {
                               status.ok() ? self->attempt(step) : self->abandon(status);
                             });
}

void GpuFrame::on_thread(WorkerPool& pool, Step step) {
  pool.post([self = shared_from_this(), step] { self->attempt(step); });
}

// Work that is already queued may still use the memory, so the frame ends only when its stream is idle.
void GpuFrame::abandon(Status cause) noexcept {
  task_.frame.status = std::move(cause);
  if (!workspace_.stream) return done_();
  engine_.watcher_.when_idle(
      *workspace_.stream, StreamWatcher::Wait::frame, [self = shared_from_this()](const Status& wait) {
        Workspaces& workspaces = self->engine_.workspaces_;
        if (wait.ok()) {
          workspaces.release(std::move(self->workspace_));
        } else {
          self->task_.frame.status.message += "; waiting for the queued work failed too: " + wait.message;
          workspaces.release_when_idle(std::move(self->workspace_));
        }
        self->done_();
      });
}

}  // namespace jp2cuda
