// Device and Stream on CUDA.
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <list>
#include <mutex>

#include "core/base/error.h"
#include "core/device/cuda_context.h"
#include "core/device/device.h"
#include "core/device/kernel_graph.h"

namespace jp2cuda {
namespace {

class CudaEvent final : public Event {
 public:
  explicit CudaEvent(std::shared_ptr<const CudaContext> context) : context_(std::move(context)) {
    context_->call("to create an event",
                   [&] { return cudaEventCreateWithFlags(&event_, cudaEventDisableTiming); });
  }

  ~CudaEvent() override {
    context_->call_quietly([&] { return cudaEventDestroy(event_); });
  }

  cudaEvent_t handle() const { return event_; }

 private:
  std::shared_ptr<const CudaContext> context_;
  cudaEvent_t event_ = nullptr;
};

class CudaStream final : public Stream {
 public:
  explicit CudaStream(std::shared_ptr<const CudaContext> context) : context_(std::move(context)) {
    context_->call("to create a stream",
                   [&] { return cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking); });
  }

  ~CudaStream() override {
    context_->call_quietly([&] {
      for (cudaEvent_t event : marks_) {
        if (event) cudaEventDestroy(event);
      }
      return cudaStreamDestroy(stream_);
    });
  }

  void upload(u8* device, const u8* pinned, u64 bytes) override {
    context_->call("to upload",
                   [&] { return cudaMemcpyAsync(device, pinned, bytes, cudaMemcpyHostToDevice, stream_); });
  }

  void download(const Plane& pinned, const Plane& device, const PlaneSize& size) override {
    context_->call("to download", [&] {
      if (size.rows == 1 || (pinned.pitch == size.row_bytes && device.pitch == size.row_bytes)) {
        return cudaMemcpyAsync(pinned.data, device.data, size.row_bytes * size.rows, cudaMemcpyDeviceToHost,
                               stream_);
      }
      return cudaMemcpy2DAsync(pinned.data, pinned.pitch, device.data, device.pitch, size.row_bytes,
                               size.rows, cudaMemcpyDeviceToHost, stream_);
    });
  }

  void copy(void* to, Bytes from) {
    context_->call("to copy",
                   [&] { return cudaMemcpyAsync(to, from.data(), from.size(), cudaMemcpyDefault, stream_); });
  }

  void wait() {
    context_->call("to copy", [&] { return cudaStreamSynchronize(stream_); });
  }

  void launch(const kernels::Launch& launch) override {
    context_->call("to launch a kernel", [&] { return launch_kernel(launch, stream_); });
  }

  void launch_chain(std::span<const kernels::Launch> chain) override {
    constexpr std::size_t kMaxGraphs = 8;
    if (chain.size() < 2) return Stream::launch_chain(chain);
    context_->call("to launch a graph", [&] {
      auto found =
          std::ranges::find_if(graphs_, [&](const KernelGraph& graph) { return graph.can_run(chain); });
      if (found == graphs_.end()) found = graphs_.emplace(found, *context_, chain);
      graphs_.splice(graphs_.begin(), graphs_, found);
      if (graphs_.size() > kMaxGraphs) graphs_.pop_back();
      found->launch(chain, stream_);
      return cudaSuccess;
    });
  }

  void follow(const Event& event) override {
    context_->call("to follow a stream", [&] {
      return cudaStreamWaitEvent(stream_, static_cast<const CudaEvent&>(event).handle());
    });
  }

  bool idle() override {
    cudaError_t state = cudaSuccess;
    context_->call("while decoding", [&] {
      return (state = cudaStreamQuery(stream_)) == cudaErrorNotReady ? cudaSuccess : state;
    });
    return state == cudaSuccess;
  }

  void mark(u32 index) override {
    if (!marks_[index]) context_->call("to create an event", [&] { return cudaEventCreate(&marks_[index]); });
    context_->call("to record an event", [&] { return cudaEventRecord(marks_[index], stream_); });
  }

  std::chrono::nanoseconds time_between(u32 first, u32 second) override {
    float milliseconds = 0;
    context_->call("to read a time",
                   [&] { return cudaEventElapsedTime(&milliseconds, marks_[first], marks_[second]); });
    return std::chrono::nanoseconds(i64(1e6 * milliseconds));
  }

 private:
  std::shared_ptr<const CudaContext> context_;
  cudaStream_t stream_ = nullptr;
  std::array<cudaEvent_t, kMarks> marks_{};
  std::list<KernelGraph> graphs_;  // the one used last comes first
};

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(const Config& config) : context_(std::make_shared<CudaContext>(config)) {
    int index = 0;
    cudaDeviceProp card{};
    std::size_t free = 0;
    std::size_t total = 0;
    context_->call("to find the GPU", [&] { return cudaGetDevice(&index); });
    context_->call("to describe the GPU", [&] { return cudaGetDeviceProperties(&card, index); });
    context_->call("to measure free memory", [&] { return cudaMemGetInfo(&free, &total); });
    try {
      context_->call("to load the kernels", [] { return cudaError_t(kernels::load_on_cuda()); });
    } catch (const Error& error) {
      if (error.code() != Code::device) throw;
      fail(Code::no_device, describe_unfit_card(card.name, card.major, card.minor), " (", error.what(), ")");
    }
    can_register_ = card.hostRegisterSupported && card.canUseHostPointerForRegisteredMem;
    properties_ = {card.name, u32(card.multiProcessorCount), free, index, context_->handle()};
    static std::once_flag armed;
    std::call_once(armed, ExitGuard::arm);
  }

  const DeviceProperties& properties() const override { return properties_; }

  u8* allocate(MemoryKind kind, u64 bytes) override {
    if (kind == MemoryKind::pinned) return allocate_pinned(bytes);
    void* memory = nullptr;
    context_->call("to allocate device memory", [&] { return cudaMalloc(&memory, bytes); });
    return static_cast<u8*>(memory);
  }

  void free(MemoryKind kind, u8* memory, u64 bytes) noexcept override {
    const bool mapped = kind == MemoryKind::pinned && takes_huge_pages(bytes);
    context_->call_quietly([&] {
      return mapped                       ? cudaHostUnregister(memory)
             : kind == MemoryKind::pinned ? cudaFreeHost(memory)
                                          : cudaFree(memory);
    });
    if (mapped) munmap(memory, round_up(bytes, kHugePage));
  }

  std::unique_ptr<Stream> create_stream() override { return std::make_unique<CudaStream>(context_); }

  bool is_pinned(Bytes bytes) const override { return context_->is_pinned(bytes); }
  bool is_mapped(Bytes bytes) const override { return context_->is_mapped(bytes); }

  u64 device_bytes_from(const u8* address) const override {
    return context_->device_bytes_from(address, properties_.index);
  }

  void copy(void* to, Bytes from) override {
    after_default_stream([&](CudaStream& stream) { stream.copy(to, from); });
  }

  void run(const kernels::Launch& launch) override {
    after_default_stream([&](CudaStream& stream) { stream.launch(launch); });
  }

  std::unique_ptr<Event> record(void* other_stream) override {
    auto* const stream = static_cast<cudaStream_t>(other_stream);
    std::unique_ptr<CudaEvent> event;
    context_->call("to record an event in after_stream", [&] {
      if (is_held_by_capture(stream)) return wait_for_all_streams();
      if (const cudaError_t state = cudaStreamQuery(stream); state != cudaErrorNotReady) return state;
      event = std::make_unique<CudaEvent>(context_);
      return cudaEventRecord(event->handle(), stream);
    });
    return event;
  }

 private:
  template <class Queue>
  void after_default_stream(Queue queue) {
    CudaStream stream(context_);
    if (const auto event = record(cudaStreamLegacy)) stream.follow(*event);
    queue(stream);
    stream.wait();
  }

  // To use a stream that is being captured would spoil the graph. So would any use of the legacy stream while
  // one that it synchronizes with is being captured.
  static bool is_held_by_capture(cudaStream_t stream) {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    if (cudaStreamIsCapturing(stream, &status) == cudaErrorStreamCaptureImplicit) {
      static_cast<void>(cudaGetLastError());
      return true;
    }
    return status != cudaStreamCaptureStatusNone;
  }

  // See Device::free.
  static cudaError_t wait_for_all_streams() {
    void* memory = nullptr;
    const cudaError_t result = cudaMalloc(&memory, 1);
    return result == cudaSuccess ? cudaFree(memory) : result;
  }

  bool takes_huge_pages(u64 bytes) const { return can_register_ && bytes >= kHugePage; }

  // Pinning huge pages of our own is many times quicker than asking CUDA for memory, and so is writing to
  // them.
  u8* allocate_pinned(u64 bytes) {
    void* memory = nullptr;
    if (!takes_huge_pages(bytes)) {
      context_->call("to allocate pinned memory",
                     [&] { return cudaHostAlloc(&memory, bytes, cudaHostAllocMapped); });
      return static_cast<u8*>(memory);
    }
    const u64 length = round_up(bytes, kHugePage);
    u8* pages = map_huge_pages(length);
    try {
      context_->call("to pin memory",
                     [&] { return cudaHostRegister(pages, length, cudaHostRegisterMapped); });
    } catch (const Error&) {
      munmap(pages, length);
      throw;
    }
    return pages;
  }

  // The pages are touched here, and not while CUDA holds its lock to pin them.
  static u8* map_huge_pages(u64 length) {
    void* mapped =
        mmap(nullptr, length + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) throw std::bad_alloc();
    const u64 lead = -reinterpret_cast<std::uintptr_t>(mapped) % kHugePage;
    u8* pages = static_cast<u8*>(mapped) + lead;
    if (lead > 0) munmap(mapped, lead);
    munmap(pages + length, kHugePage - lead);
    madvise(pages, length, MADV_HUGEPAGE);
    madvise(pages, length, MADV_DONTFORK);  // copy-on-write would move them from under the GPU
    for (u64 at = 0; at < length; at += 4096) pages[at] = 0;
    return pages;
  }

  std::shared_ptr<const CudaContext> context_;
  DeviceProperties properties_;
  bool can_register_ = false;
};

}  // namespace

std::shared_ptr<Device> open_cuda_device(const Config& config) {
  return std::make_shared<CudaDevice>(config);
}

}  // namespace jp2cuda
