// Stands in for cuda_device.cpp in a build without nvcc.
#include "core/base/error.h"
#include "core/device/device.h"

namespace jp2cuda {

int current_cuda_device() { return 0; }

void probe_cuda() {
  fail(Code::no_device, "no GPU can be used: this build has no CUDA kernels, as nvcc was not found");
}

std::shared_ptr<Device> open_cuda_device(const Config& /*config*/) {
  probe_cuda();
  return nullptr;
}

}  // namespace jp2cuda
