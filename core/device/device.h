// What the runtime needs of a GPU. CUDA provides it, and so does the emulator. Failures are thrown as Error.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "jp2cuda/decoder.h"
#include "kernels/launch.h"

namespace jp2cuda {

enum class MemoryKind { device, pinned };

// Larger allocations of either kind come in multiples of this.
constexpr u64 kHugePage = 2 << 20;

// A point in somebody else's CUDA stream.
class Event {
 public:
  virtual ~Event() = default;
};

// A queue of work that no other stream waits for. Several threads may queue on it at once.
class Stream {
 public:
  static constexpr u32 kMarks = 12;

  virtual ~Stream() = default;

  virtual void upload(u8* device, const u8* pinned, u64 bytes) = 0;
  virtual void download(const Plane& pinned, const Plane& device, const PlaneSize& size) = 0;
  virtual void launch(const kernels::Launch& launch) = 0;

  // The same for several in turn, at less cost. It may allocate, and only one thread may call it at a time.
  virtual void launch_chain(std::span<const kernels::Launch> chain) {
    for (const kernels::Launch& each : chain) launch(each);
  }

  // Later work waits for the event.
  virtual void follow(const Event& event) = 0;

  // Parts of a device buffer that the kernels queued from here on must not touch. Only the emulator checks
  // them.
  virtual void add_red_zones(const u8* /*buffer*/, const std::vector<ByteRange>& /*zones*/) {}
  virtual void clear_red_zones() {}

  // Whether all queued work has ended. It does not wait.
  virtual bool idle() = 0;

  // Notes the time at which the stream gets here, for time_between() once it is idle.
  virtual void mark(u32 index) = 0;
  virtual std::chrono::nanoseconds time_between(u32 first, u32 second) = 0;
};

struct DeviceProperties {
  std::string name;
  u32 multiprocessors;
  u64 free_bytes;
  int index = 0;
  const void* context = nullptr;  // the same for devices whose memory and streams are interchangeable
};

class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceProperties& properties() const = 0;

  // Kernels can also write to pinned memory. Running out is Code::out_of_memory.
  virtual u8* allocate(MemoryKind kind, u64 bytes) = 0;

  // Waits for all that is queued on any stream, the application's included. It is the only such wait that
  // leaves another thread's graph capture whole: cudaDeviceSynchronize and cuCtxRecordEvent both spoil it.
  virtual void free(MemoryKind kind, u8* memory, u64 bytes) noexcept = 0;

  // Whether Stream::upload can take these bytes from where they lie.
  virtual bool is_pinned(Bytes bytes) const = 0;

  // Whether a kernel can write to this host memory, at the same address.
  virtual bool is_mapped(Bytes bytes) const = 0;

  // The bytes from this address to the end of its allocation. 0 if it is not in this device's memory.
  virtual u64 device_bytes_from(const u8* address) const = 0;

  // Copies to or from device memory, after the work on the default stream, and waits for that.
  virtual void copy(void* to, Bytes from) = 0;

  // Likewise with a kernel.
  virtual void run(const kernels::Launch& launch) = 0;

  virtual std::unique_ptr<Stream> create_stream() = 0;

  // The end of what is now queued on a cudaStream_t, as the calling thread names it. Null if all of that
  // has ended.
  virtual std::unique_ptr<Event> record(void* other_stream) = 0;
};

// The GPU of this thread's current context, or 0. It does not start CUDA.
int current_cuda_device();

// Each throws Code::no_device, with the reason, if there is none to be had.
void probe_cuda();
std::shared_ptr<Device> open_cuda_device(const Config& config);
std::shared_ptr<Device> open_emulated_device();

}  // namespace jp2cuda
