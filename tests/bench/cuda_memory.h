// Plain CUDA memory and streams, for the parts of the benchmark that do not go through the element.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <stdexcept>

namespace jp2cuda::bench {

inline void check(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(cudaGetErrorString(result));
}

inline std::shared_ptr<void> allocate(std::size_t bytes, bool pinned) {
  void* memory = nullptr;
  check(pinned ? cudaMallocHost(&memory, bytes) : cudaMalloc(&memory, bytes));
  return {memory, pinned ? cudaFreeHost : cudaFree};
}

inline std::shared_ptr<CUstream_st> make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, cudaStreamDestroy};
}

}  // namespace jp2cuda::bench
