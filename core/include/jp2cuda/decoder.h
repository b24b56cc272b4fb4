// Submit images, and receive frames in the same order.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "jp2cuda/color.h"
#include "jp2cuda/image.h"
#include "jp2cuda/output.h"
#include "jp2cuda/stats.h"

namespace jp2cuda {

enum class Backend {
  automatic,  // the one that JP2CUDA_BACKEND names; else cuda if there is a GPU, otherwise cpu
  cuda,
  cpu,       // OpenJPEG
  emulated,  // the CUDA kernels on the host; only in development builds
};

JP2CUDA_API const char* name(Backend backend) noexcept;
JP2CUDA_API const char* version() noexcept;

// The bytes of memory that the host has, or that this process's container allows if that is less.
JP2CUDA_API std::uint64_t host_memory() noexcept;

// Code::limit if the picture has more than `max_pixels`, of which 0 is no limit, or if its output would take
// more than half of host_memory(). Call it before taking that memory.
JP2CUDA_API Status check_output_size(Size picture, std::uint64_t host_bytes,
                                     std::uint64_t max_pixels) noexcept;

// What the backend stands for in this environment. It is automatic only if the host is left to decide, and
// an error if JP2CUDA_BACKEND names no backend. It does not start CUDA.
JP2CUDA_API Result<Backend> resolve(Backend backend) noexcept;

// Ok if the backend could be used here; otherwise why not. It creates no CUDA context.
JP2CUDA_API Status probe(Backend backend) noexcept;

struct Config {
  Backend backend = Backend::automatic;

  // The CUcontext to work in. Without one: the primary context of `device`, or if that is -1, the calling
  // thread's current context, and failing that the primary context of GPU 0.
  void* cuda_context = nullptr;
  std::shared_ptr<void> context_owner;  // released when nothing of ours is left in the context
  int device = -1;

  // 0 is automatic.
  std::uint32_t max_frames_in_flight = 0;
  std::uint32_t max_threads = 0;
  std::uint64_t max_memory = 0;                    // bytes, host and device together; see docs/limits.md
  std::optional<std::uint64_t> max_cached_memory;  // how many of them may be kept for reuse

  // The pictures are files, for which only the rate matters, and not the frames of a video. full() then lets
  // small ones make whole batches even ahead of a slow receiver.
  bool decodes_files = false;
};

struct Request {
  Image image;
  Selection selection;
  Destination destination;  // its planes belong to the decoder until the frame has been received
  std::uint64_t tag = 0;    // comes back with the frame
  bool time_stages = false;

  // The image is one field of a frame, so it is no damage if its boxes give the frame's height. Nor is it if
  // the image was opened together with the other field.
  bool is_field = false;
};

// The outcome of a request. All work on its destination has ended.
struct Frame {
  std::uint64_t tag = 0;
  Status status;
  std::string damage;  // where the picture is hurt, if the status is Code::damaged
  StageTimes times{};

  // Whether the destination holds the picture, or what could be decoded of a damaged one.
  bool has_pixels() const { return status.ok() || status.code == Code::damaged; }
};

// One thread may submit while another receives. A decoder that has been moved from, or inherited through
// fork(), refuses every request.
class JP2CUDA_API Decoder {
 public:
  static Result<Decoder> create(const Config& config = {}) noexcept;

  Decoder(Decoder&& other) noexcept;
  Decoder& operator=(Decoder&& other) noexcept;
  ~Decoder();  // waits for the work that has started

  // Returns at once; the frame starts as soon as Config's limits have room for it. If the status is ok,
  // receive() will give its outcome.
  Status submit(Request request) noexcept;

  // Likewise, with managed colour. The destination has a PictureLayout.
  Status submit(Request request, const ColorTransform& transform) noexcept;

  // Waits for the oldest frame. Empty if none is in flight.
  std::optional<Frame> receive() noexcept;

  // Likewise, and with it those behind it that have finished, as far as there is room. Returns their number.
  // That costs less for each small picture. With room for several, the images of small ones may be kept a
  // little longer: never more of them than are still in flight.
  std::size_t receive(std::span<Frame> frames) noexcept;

  // True when another frame in flight would only take memory: receive one before submitting the next. The
  // depth grows while receive() has to wait and the rate gains, and shrinks while finished frames lie
  // waiting.
  bool full() const noexcept;

  // The most frames of this request's kind that full() would allow.
  std::uint32_t depth_limit(const Request& request) const noexcept;

  // Frames that have not started end as Code::cancelled. All must still be received.
  void cancel() noexcept;

  // Host memory for a destination, or for input: Memory::pinned if there is a GPU, which then reads and
  // writes it with no copy. It is reused once it is released, and may outlive the decoder.
  Result<std::shared_ptr<std::uint8_t>> allocate_host(std::size_t bytes) noexcept;

  Backend backend() const noexcept;                 // never automatic
  const std::string& description() const noexcept;  // the GPU's name, or why there is none
  Stats stats() const noexcept;

 private:
  class Impl;
  explicit Decoder(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl_;
};

}  // namespace jp2cuda
