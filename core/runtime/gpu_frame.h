// One frame's way through the GPU. Nearly every frame is a single slice.
//
//     queue_upload    on a worker: plan, take memory, stage and upload
//     queue_blocks    the block decoders: at once, or among many frames on the watcher's thread
//     queue_picture   wavelet, pack and download: at once, or after classic blocks on the watcher's thread
//     copy_out        on a copier, only for ordinary host memory
//     end_slice       give the memory back; then the next slice, or done
#pragma once

#include "core/plan/slicer.h"
#include "core/runtime/download.h"
#include "core/runtime/gpu_engine.h"

namespace jp2cuda {

class GpuFrame : public std::enable_shared_from_this<GpuFrame> {
 public:
  GpuFrame(GpuEngine& engine, FrameTask& task, Engine::Done done);

  void start_slice() { attempt(&GpuFrame::queue_upload); }

 private:
  using Step = void (GpuFrame::*)();

  void queue_upload();
  bool prepare_slice(FramePlan& plan);
  void build_plan(FramePlan& plan, const OutputPlan& output);
  void upload(const FramePlan& plan, const std::vector<Plane>& planes);
  void queue_blocks();
  void queue_picture();
  void queue(Stage stage, const std::vector<kernels::Launch>& launches);
  void after_picture();
  void copy_out();
  void end_slice();
  void mark(Stage stage, bool end);

  void attempt(Step step) noexcept;
  void when_idle(StreamWatcher::Wait kind, Step step);
  void on_thread(WorkerPool& pool, Step step);
  void abandon(Status cause) noexcept;

  GpuEngine& engine_;
  FrameTask& task_;
  Engine::Done done_;
  Slicer slicer_;
  std::optional<Download> download_;
  Workspace workspace_;
  Launches launches_;
  u32* damage_word_ = nullptr;
};

}  // namespace jp2cuda
