// The CUDA context that a decoder works in.
//
// The driver is loaded at run time, so the library loads on a host that has none. No call changes a thread's
// current device: the context is pushed around each, and the runtime API works in whatever is pushed.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <optional>

#include "jp2cuda/decoder.h"

namespace jp2cuda {

// Throws, naming what was being done.
void check_cuda(cudaError_t result, const char* doing);

class CudaContext {
 public:
  // Makes the context current on this thread for as long as it lives.
  class Scope {
   public:
    explicit Scope(const CudaContext& context);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

    bool entered() const { return entered_; }

   private:
    bool entered_;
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

 private:
  CUcontext handle_ = nullptr;
  std::optional<CUdevice> retained_;  // whose primary context this is
  std::shared_ptr<void> owner_;
};

}  // namespace jp2cuda
