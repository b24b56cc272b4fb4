// Marks the host's part in a stage, for profilers and for stage timing.
#pragma once

#include "core/runtime/engine.h"

#ifdef JP2CUDA_HAVE_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

namespace jp2cuda {

// An NVTX range. It costs a test of one pointer unless a profiler is attached.
class StageRange {
 public:
#ifdef JP2CUDA_HAVE_NVTX
  explicit StageRange(Stage stage) { nvtxRangePushA(name(stage)); }
  ~StageRange() { nvtxRangePop(); }
#else
  explicit StageRange(Stage /*stage*/) {}
#endif
  StageRange(const StageRange&) = delete;
  StageRange& operator=(const StageRange&) = delete;
};

// The same, and adds the time that it lives to the frame's, if the request asked for timing.
class TimedStage {
 public:
  TimedStage(FrameTask& task, Stage stage) : range_(stage) {
    if (!task.request.time_stages) return;
    total_ = &task.frame.times[std::size_t(stage)];
    start_ = std::chrono::steady_clock::now();
  }

  ~TimedStage() {
    if (total_) *total_ += std::chrono::steady_clock::now() - start_;
  }

 private:
  StageRange range_;
  std::chrono::nanoseconds* total_ = nullptr;
  std::chrono::steady_clock::time_point start_;
};

}  // namespace jp2cuda
