// What an application may be doing on the GPU beside the decoder.
#pragma once

#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include <functional>
#include <thread>

namespace jp2cuda::testing {

// What is queued on the stream after this waits so long.
inline void hold_up(cudaStream_t stream, std::uintptr_t milliseconds) {
  const auto pause = [](void* time) {
    std::this_thread::sleep_for(std::chrono::milliseconds(reinterpret_cast<std::uintptr_t>(time)));
  };
  ASSERT_EQ(cudaLaunchHostFunc(stream, pause, reinterpret_cast<void*>(milliseconds)), cudaSuccess);
}

// Runs the function on another thread while this one captures a graph in the strictest mode, which is
// PyTorch's.
inline ::testing::AssertionResult capture_survives(cudaStream_t stream,
                                                   const std::function<void()>& function) {
  EXPECT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
  std::thread([&] { EXPECT_NO_THROW(function()); }).join();
  cudaGraph_t graph = nullptr;
  const cudaError_t result = cudaStreamEndCapture(stream, &graph);
  if (graph) cudaGraphDestroy(graph);
  static_cast<void>(cudaGetLastError());
  return ::testing::AssertionResult(result == cudaSuccess) << cudaGetErrorString(result);
}

}  // namespace jp2cuda::testing
