// The CUDA context that a decoder works in.
//
// The driver is loaded at run time, so the library loads on a host that has none. No call changes a thread's
// current device: the context is pushed around each, and the runtime API works in whatever is pushed.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <optional>

#include "core/device/exit_guard.h"
#include "jp2cuda/decoder.h"

namespace jp2cuda {

// Throws, naming what was being done.
void check_cuda(cudaError_t result, const char* doing);

// Why a card counts as no GPU.
std::string describe_unfit_card(const char* name, int major, int minor);

class CudaContext {
 public:
  // Makes the context current on this thread for as long as it lives. It also tells CUDA that these calls
  // have nothing to do with any graph that the application is capturing, which an allocation would otherwise
  // spoil.
  class Scope {
   public:
    explicit Scope(const CudaContext& context);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

    bool entered() const { return entered_; }

   private:
    ExitGuard guard_;
    bool entered_;
    cudaStreamCaptureMode other_mode_ = cudaStreamCaptureModeRelaxed;
  };

  explicit CudaContext(const Config& config);
  ~CudaContext();
  CudaContext(const CudaContext&) = delete;
  CudaContext& operator=(const CudaContext&) = delete;

  // Runs function() in the context and checks its result.
  template <class Function>
  void call(const char* doing, Function function) const {
    const Scope scope(*this);
    check_cuda(scope.entered() ? function() : cudaErrorContextIsDestroyed, doing);
  }

  // The same for cleaning up, where a failure has nowhere to go.
  template <class Function>
  void call_quietly(Function function) const noexcept {
    const Scope scope(*this);
    if (scope.entered()) static_cast<void>(function());
  }

  CUcontext handle() const { return handle_; }

  // Whether the bytes lie within one allocation of page-locked host memory.
  bool is_pinned(Bytes bytes) const;

  // As Device::is_mapped.
  bool is_mapped(Bytes bytes) const;

  // As Device::device_bytes_from, for the GPU of this index. Managed memory is any GPU's.
  std::uint64_t device_bytes_from(const void* address, int device) const;

 private:
  CUcontext handle_ = nullptr;
  std::optional<CUdevice> retained_;  // whose primary context this is
  std::shared_ptr<void> owner_;
};

}  // namespace jp2cuda
