// The kernels' interface to the host.
#pragma once

#include <variant>

#include "kernels/block_jobs.h"
#include "kernels/copy_jobs.h"
#include "kernels/pack_jobs.h"
#include "kernels/resample_jobs.h"
#include "kernels/wavelet_jobs.h"

namespace jp2cuda::kernels {

// One kernel launch, with all its arguments.
using Launch = std::variant<JoinLaunch, ClassicLaunch, HtLaunch, LevelLaunch, FinishLaunch, MapLaunch,
                            PackJob, PackLaunch, CopyLaunch, ResampleLaunch>;

// A launch as CUDA takes it.
struct KernelCall {
  void* kernel;
  u32 blocks;
  u32 threads;
  int priority;     // the lower goes first
  void* arguments;  // the launch's own
};

KernelCall call_of(const Launch& launch);

// Whether this build has code that a card can run. A compute capability of 8.6 is given as 86.
bool has_code_for(int capability, bool driver_compiles_ptx);

// Loads a kernel in the current context, which shows for certain. Returns a cudaError_t.
int load_on_cuda();

}  // namespace jp2cuda::kernels
