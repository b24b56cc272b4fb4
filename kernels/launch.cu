#include "kernels/launch.h"

#include <cuda_runtime.h>

#include "kernels/dispatch.cuh"

namespace jp2cuda::kernels {

// A frame's short last steps go ahead of later frames' code-blocks. Otherwise large frames all end together,
// and the card stands idle while they download.
static cudaLaunchAttribute priority_of(const Launch& launch) {
  const bool blocks =
      std::holds_alternative<ClassicLaunch>(launch) || std::holds_alternative<HtLaunch>(launch);
  cudaLaunchAttribute attribute{};
  attribute.id = cudaLaunchAttributePriority;
  attribute.val.priority = blocks ? 0 : -1;  // the lower goes first
  return attribute;
}

int launch_on_cuda(const Launch& launch, CUstream_st* stream) {
  cudaLaunchAttribute priority = priority_of(launch);
  cudaError_t result = cudaSuccess;
  dispatch(launch, [&](auto* kernel, Shape shape, const auto& arguments) {
    const cudaLaunchConfig_t config{dim3(shape.blocks), dim3(shape.threads), 0, stream, &priority, 1};
    result = cudaLaunchKernelEx(&config, kernel, arguments);
  });
  return result;
}

}  // namespace jp2cuda::kernels
