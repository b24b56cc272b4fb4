#include "core/runtime/cuda_context.h"

#include <dlfcn.h>

#include "core/codestream/error.h"
#include "core/runtime/device.h"

namespace jp2cuda {
namespace {

// The few driver functions that the runtime API has no counterpart for.
struct Driver {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NODELETE);

  template <class Function>
  Function* find(const char* name) const {
    return library ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
  }

  decltype(&cuCtxPushCurrent) push = find<decltype(cuCtxPushCurrent)>("cuCtxPushCurrent_v2");
  decltype(&cuCtxPopCurrent) pop = find<decltype(cuCtxPopCurrent)>("cuCtxPopCurrent_v2");
  decltype(&cuCtxGetCurrent) current = find<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  decltype(&cuDeviceGet) device = find<decltype(cuDeviceGet)>("cuDeviceGet");
  decltype(&cuDevicePrimaryCtxRetain) retain =
      find<decltype(cuDevicePrimaryCtxRetain)>("cuDevicePrimaryCtxRetain");
  decltype(&cuDevicePrimaryCtxRelease) release =
      find<decltype(cuDevicePrimaryCtxRelease)>("cuDevicePrimaryCtxRelease_v2");
};

const Driver& driver() {
  static const Driver loaded;
  return loaded;
}

}  // namespace

void check_cuda(cudaError_t result, const char* doing) {
  if (result == cudaSuccess) return;
  static_cast<void>(cudaGetLastError());
  fail(result == cudaErrorMemoryAllocation ? Code::out_of_memory : Code::device, "CUDA failed ", doing, ": ",
       cudaGetErrorString(result));
}

void probe_cuda() {
  if (!driver().library) fail(Code::no_device, "no GPU: the NVIDIA driver is not installed");
  int count = 0;
  const cudaError_t result = cudaGetDeviceCount(&count);
  if (result == cudaErrorInsufficientDriver || !driver().release) {
    int version = 0;
    static_cast<void>(cudaDriverGetVersion(&version));
    fail(Code::no_device, "the NVIDIA driver is too old: it supports CUDA ", version / 1000, ".",
         version % 1000 / 10, ", and this build needs CUDA ", CUDART_VERSION / 1000,
         "; update it, or build with an older nvcc");
  }
  if (result != cudaSuccess || count == 0) fail(Code::no_device, "no GPU: ", cudaGetErrorString(result));
}

CudaContext::CudaContext(const Config& config)
    : handle_(static_cast<CUcontext>(config.cuda_context)), owner_(config.context_owner) {
  probe_cuda();
  if (!handle_ && config.device < 0) driver().current(&handle_);
  if (handle_) return;
  const int index = std::max(config.device, 0);
  CUdevice device = 0;
  if (driver().device(&device, index) != CUDA_SUCCESS) fail(Code::no_device, "there is no GPU ", index);
  if (const CUresult result = driver().retain(&handle_, device); result != CUDA_SUCCESS) {
    fail(Code::no_device, "GPU ", index, " cannot be used: ", cudaGetErrorString(cudaError_t(result)));
  }
  retained_ = device;
}

CudaContext::~CudaContext() {
  if (retained_) driver().release(*retained_);
}

CudaContext::Scope::Scope(const CudaContext& context)
    : entered_(driver().push(context.handle_) == CUDA_SUCCESS) {}

CudaContext::Scope::~Scope() {
  CUcontext popped = nullptr;
  if (entered_) driver().pop(&popped);
}

}  // namespace jp2cuda
