#include "kernels/launch.h"

#include <cuda_runtime.h>

#include "kernels/dispatch.cuh"

namespace jp2cuda::kernels {

int launch_on_cuda(const Launch& launch, CUstream_st* stream) {
  cudaError_t result = cudaSuccess;
  dispatch(launch, [&](auto* kernel, Shape shape, auto arguments) {
    void* pointers[] = {&arguments};
    result = cudaLaunchKernel(kernel, dim3(shape.blocks), dim3(shape.threads), pointers, 0, stream);
  });
  return result;
}

}  // namespace jp2cuda::kernels
