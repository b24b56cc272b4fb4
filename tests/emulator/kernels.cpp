// The shipped kernels, compiled for the host.
#include "tests/emulator/cuda_shim.h"

#include "kernels/dispatch.cuh"

namespace jp2cuda::emulator {

void run(const kernels::Launch& launch) {
  kernels::dispatch(launch, [](auto* kernel, kernels::Shape shape, const auto& arguments) {
    run_grid(shape.blocks, shape.threads, shape.cooperative, [&] { kernel(arguments); });
  });
}

}  // namespace jp2cuda::emulator
