#include "kernels/launch.h"

#include <cuda_runtime.h>

#include "kernels/dispatch.cuh"

namespace jp2cuda::kernels {

// A batch's short steps go ahead of later batches' code-blocks. Otherwise large frames all end together,
// and the card stands idle while they download.
static int priority_of(const Launch& launch) {
  const auto* classic = std::get_if<ClassicLaunch>(&launch);
  const bool blocks =
      classic ? classic->step == ClassicLaunch::Step::passes : std::holds_alternative<HtLaunch>(launch);
  return blocks ? 0 : -1;
}

KernelCall call_of(const Launch& launch) {
  KernelCall call{};
  dispatch(launch, [&](auto* kernel, Shape shape, const auto& arguments) {
    call = {reinterpret_cast<void*>(kernel), shape.blocks, shape.threads, priority_of(launch),
            const_cast<void*>(static_cast<const void*>(&arguments))};
  });
  return call;
}

// Machine code also runs on the later cards of its major version, and PTX on every later card.
bool has_code_for(int capability, bool driver_compiles_ptx) {
  for (const int architecture : {__CUDA_ARCH_LIST__}) {
    const int built = architecture / 10;
    if (built <= capability && (driver_compiles_ptx || built / 10 == capability / 10)) return true;
  }
  return false;
}

int load_on_cuda() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, join_segments);
}

}  // namespace jp2cuda::kernels
