// Marks the host's part in a stage, for profilers and for stage timing.
#pragma once

#include "jp2cuda/stats.h"

#ifdef JP2CUDA_HAVE_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

namespace jp2cuda {

// An NVTX range, which costs a test of one pointer unless a profiler is attached. It also adds the time that
// it lives to `times`, unless that is null.
class StageScope {
 public:
  explicit StageScope(Stage stage, StageTimes* times = nullptr) {
#ifdef JP2CUDA_HAVE_NVTX
    nvtxRangePushA(name(stage));
#endif
    if (!times) return;
    total_ = &(*times)[std::size_t(stage)];
    start_ = std::chrono::steady_clock::now();
  }

  ~StageScope() {
    if (total_) *total_ += std::chrono::steady_clock::now() - start_;
#ifdef JP2CUDA_HAVE_NVTX
    nvtxRangePop();
#endif
  }

  StageScope(const StageScope&) = delete;
  StageScope& operator=(const StageScope&) = delete;

 private:
  std::chrono::nanoseconds* total_ = nullptr;
  std::chrono::steady_clock::time_point start_;
};

}  // namespace jp2cuda
