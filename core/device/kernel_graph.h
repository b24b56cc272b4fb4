// A chain of kernels as a CUDA graph, which is made once and given new arguments for each launch.
//
// That takes the host half as long as launching them one by one. And a kernel that waits for its predecessor
// in a graph does not hold up the other streams of its hardware queue.
#pragma once

#include <span>
#include <vector>

#include "core/device/cuda_context.h"
#include "kernels/launch.h"

namespace jp2cuda {

// The context must be current for all of these.
cudaError_t launch_kernel(const kernels::Launch& launch, cudaStream_t stream);

class KernelGraph {
 public:
  KernelGraph(const CudaContext& context, std::span<const kernels::Launch> chain);

  // Whether it has the same kernels in the same order.
  bool can_run(std::span<const kernels::Launch> chain) const;

  // Launches that are already queued keep their arguments.
  void launch(std::span<const kernels::Launch> chain, cudaStream_t stream);

 private:
  struct Destroy {
    const CudaContext* context;
    void operator()(cudaGraph_t graph) const;
    void operator()(cudaGraphExec_t graph) const;
  };

  struct Node {
    cudaGraphNode_t handle;
    const void* kernel;
    kernels::Launch launch;  // whose arguments it has
  };

  std::vector<Node> nodes_;
  std::unique_ptr<CUgraph_st, Destroy> graph_;
  std::unique_ptr<CUgraphExec_st, Destroy> executable_;
};

}  // namespace jp2cuda
