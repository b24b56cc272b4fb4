#include "core/device/kernel_graph.h"

#include <algorithm>

namespace jp2cuda {
namespace {

// It points into the call.
cudaKernelNodeParams parameters_of(kernels::KernelCall& call) {
  return {call.kernel, dim3(call.blocks), dim3(call.threads), 0, &call.arguments, nullptr};
}

// Padding may differ, which costs only an update.
bool has_same_bytes(const kernels::Launch& a, const kernels::Launch& b) {
  const auto same = [&]<class Arguments>(const Arguments& own) {
    return std::ranges::equal(std::as_bytes(std::span(&own, 1)),
                              std::as_bytes(std::span(&std::get<Arguments>(b), 1)));
  };
  return std::visit(same, a);
}

}  // namespace

cudaError_t launch_kernel(const kernels::Launch& launch, cudaStream_t stream) {
  kernels::KernelCall call = kernels::call_of(launch);
  cudaLaunchAttribute priority{.id = cudaLaunchAttributePriority};
  priority.val.priority = call.priority;
  const cudaLaunchConfig_t config{dim3(call.blocks), dim3(call.threads), 0, stream, &priority, 1};
  return cudaLaunchKernelExC(&config, call.kernel, &call.arguments);
}

void KernelGraph::Destroy::operator()(cudaGraph_t graph) const {
  context->call_quietly([&] { return cudaGraphDestroy(graph); });
}

void KernelGraph::Destroy::operator()(cudaGraphExec_t graph) const {
  context->call_quietly([&] { return cudaGraphExecDestroy(graph); });
}

KernelGraph::KernelGraph(const CudaContext& context, std::span<const kernels::Launch> chain)
    : graph_(nullptr, {&context}), executable_(nullptr, {&context}) {
  constexpr const char* kDoing = "to make a graph";
  cudaGraph_t graph = nullptr;
  check_cuda(cudaGraphCreate(&graph, 0), kDoing);
  graph_.reset(graph);
  for (const kernels::Launch& launch : chain) {
    kernels::KernelCall call = kernels::call_of(launch);
    const cudaKernelNodeParams parameters = parameters_of(call);
    const cudaGraphNode_t* before = nodes_.empty() ? nullptr : &nodes_.back().handle;
    cudaGraphNode_t node = nullptr;
    check_cuda(cudaGraphAddKernelNode(&node, graph, before, before ? 1 : 0, &parameters), kDoing);
    cudaLaunchAttributeValue priority{};
    priority.priority = call.priority;
    check_cuda(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributePriority, &priority), kDoing);
    nodes_.push_back({node, call.kernel, launch});
  }
  cudaGraphExec_t executable = nullptr;
  check_cuda(cudaGraphInstantiateWithFlags(&executable, graph, cudaGraphInstantiateFlagUseNodePriority),
             kDoing);
  executable_.reset(executable);
}

bool KernelGraph::can_run(std::span<const kernels::Launch> chain) const {
  return std::ranges::equal(nodes_, chain, [](const Node& node, const kernels::Launch& launch) {
    return node.kernel == kernels::call_of(launch).kernel;
  });
}

void KernelGraph::launch(std::span<const kernels::Launch> chain, cudaStream_t stream) {
  for (std::size_t i = 0; i < chain.size(); ++i) {
    if (has_same_bytes(chain[i], nodes_[i].launch)) continue;
    kernels::KernelCall call = kernels::call_of(chain[i]);
    const cudaKernelNodeParams parameters = parameters_of(call);
    check_cuda(cudaGraphExecKernelNodeSetParams(executable_.get(), nodes_[i].handle, &parameters),
               "to update a graph");
    nodes_[i].launch = chain[i];
  }
  check_cuda(cudaGraphLaunch(executable_.get(), stream), "to launch a graph");
}

}  // namespace jp2cuda
