#include "core/device/cuda_context.h"

#include <dlfcn.h>

#include "core/base/error.h"
#include "core/device/device.h"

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
  decltype(&cuCtxGetDevice) current_device = find<decltype(cuCtxGetDevice)>("cuCtxGetDevice");
  decltype(&cuDeviceGet) device = find<decltype(cuDeviceGet)>("cuDeviceGet");
  decltype(&cuDevicePrimaryCtxRetain) retain =
      find<decltype(cuDevicePrimaryCtxRetain)>("cuDevicePrimaryCtxRetain");
  decltype(&cuDevicePrimaryCtxRelease) release =
      find<decltype(cuDevicePrimaryCtxRelease)>("cuDevicePrimaryCtxRelease_v2");
  decltype(&cuPointerGetAttributes) describe_pointer =
      find<decltype(cuPointerGetAttributes)>("cuPointerGetAttributes");
};

const Driver& driver() {
  static const Driver loaded;
  return loaded;
}

// What CUDA knows of the memory at an address. All is zero if it knows nothing.
struct Allocation {
  explicit Allocation(const void* address) {
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                   CU_POINTER_ATTRIBUTE_RANGE_SIZE,     CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                                   CU_POINTER_ATTRIBUTE_ACCESS_FLAGS};
    void* answers[] = {&type, &managed, &device, &start, &size, &on_device, &access};
    const auto pointer = reinterpret_cast<CUdeviceptr>(address);
    if (driver().describe_pointer(std::size(asked), asked, answers, pointer) != CUDA_SUCCESS) size = type = 0;
  }

  std::uint64_t bytes_from(const void* address) const {
    const std::uint64_t offset = reinterpret_cast<CUdeviceptr>(address) - start;
    return offset < size ? size - offset : 0;
  }

  bool pins(Bytes bytes) const {
    return type == CU_MEMORYTYPE_HOST && bytes_from(bytes.data()) >= bytes.size();
  }

  unsigned type = 0;
  unsigned managed = 0;
  int device = 0;
  CUdeviceptr start = 0;
  std::size_t size = 0;
  CUdeviceptr on_device = 0;
  unsigned access = 0;
};

// It creates no context. A driver compiles only the PTX of compilers that are no newer than itself.
void require_fit_card(int count) {
  int driver_version = 0;
  int major = 0;
  int minor = 0;
  check_cuda(cudaDriverGetVersion(&driver_version), "to describe the driver");
  for (int index = count - 1; index >= 0; --index) {
    check_cuda(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, index),
               "to describe the GPU");
    check_cuda(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, index),
               "to describe the GPU");
    if (kernels::has_code_for(10 * major + minor, driver_version >= CUDART_VERSION)) return;
  }
  cudaDeviceProp card{};
  check_cuda(cudaGetDeviceProperties(&card, 0), "to describe the GPU");
  fail(Code::no_device, describe_unfit_card(card.name, major, minor));
}

}  // namespace

void check_cuda(cudaError_t result, const char* doing) {
  if (result == cudaSuccess) return;
  const ExitGuard guard;
  if (!guard.admitted()) fail(Code::device, "CUDA failed ", doing, ": the process is exiting");
  static_cast<void>(cudaGetLastError());
  fail(result == cudaErrorMemoryAllocation ? Code::out_of_memory : Code::device, "CUDA failed ", doing, ": ",
       cudaGetErrorString(result));
}

std::string describe_unfit_card(const char* name, int major, int minor) {
  constexpr int kOldestCapability = 75;
  if (10 * major + minor < kOldestCapability) {
    return concat("the ", name, " is too old: the kernels need compute capability 7.5 (Turing) or later");
  }
  return concat("this build has no kernels that the ", name, " can run: build with -Darchitectures=", major,
                minor);
}

int current_cuda_device() {
  const ExitGuard guard;
  if (!guard.admitted() || !driver().current) return 0;
  // To ask a thread without a context for its device is an error, which compute-sanitizer would report.
  CUcontext context = nullptr;
  if (driver().current(&context) != CUDA_SUCCESS || !context) return 0;
  CUdevice device = 0;
  return driver().current_device(&device) == CUDA_SUCCESS ? device : 0;
}

void probe_cuda() {
  const ExitGuard guard;
  if (!guard.admitted()) fail(Code::no_device, "no GPU: the process is exiting");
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
  require_fit_card(count);
}

CudaContext::CudaContext(const Config& config)
    : handle_(static_cast<CUcontext>(config.cuda_context)), owner_(config.context_owner) {
  const ExitGuard guard;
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
  const ExitGuard guard;
  if (retained_ && guard.admitted()) driver().release(*retained_);
}

CudaContext::Scope::Scope(const CudaContext& context)
    : entered_(guard_.admitted() && driver().push(context.handle_) == CUDA_SUCCESS) {
  if (entered_) static_cast<void>(cudaThreadExchangeStreamCaptureMode(&other_mode_));
}

CudaContext::Scope::~Scope() {
  if (!entered_) return;
  static_cast<void>(cudaThreadExchangeStreamCaptureMode(&other_mode_));
  CUcontext popped = nullptr;
  driver().pop(&popped);
}

bool CudaContext::is_pinned(Bytes bytes) const {
  const Scope scope(*this);
  return scope.entered() && Allocation(bytes.data()).pins(bytes);
}

bool CudaContext::is_mapped(Bytes bytes) const {
  const Scope scope(*this);
  if (!scope.entered()) return false;
  const Allocation allocation(bytes.data());
  return allocation.pins(bytes) && allocation.on_device == reinterpret_cast<CUdeviceptr>(bytes.data()) &&
         allocation.access == CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE;
}

std::uint64_t CudaContext::device_bytes_from(const void* address, int device) const {
  const Scope scope(*this);
  if (!scope.entered()) return 0;
  const Allocation allocation(address);
  const bool usable =
      allocation.managed || (allocation.type == CU_MEMORYTYPE_DEVICE && allocation.device == device);
  return usable ? allocation.bytes_from(address) : 0;
}

}  // namespace jp2cuda
