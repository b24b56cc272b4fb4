// The kernels' interface to the host.
#pragma once

#include <variant>

#include "kernels/block_jobs.h"
#include "kernels/pack_jobs.h"
#include "kernels/wavelet_jobs.h"

struct CUstream_st;

namespace jp2cuda::kernels {

// One kernel launch, with all its arguments.
using Launch = std::variant<ClassicLaunch, HtLaunch, LevelLaunch, FinishLaunch, MapLaunch, PackLaunch>;

// Queues it on a CUDA stream, and neither allocates nor waits. Returns a cudaError_t.
int launch_on_cuda(const Launch& launch, CUstream_st* stream);

}  // namespace jp2cuda::kernels
