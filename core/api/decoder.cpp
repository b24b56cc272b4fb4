// The public Decoder: chooses a backend, and keeps exceptions on this side of the API.
#include "jp2cuda/decoder.h"

#include "core/api/backend_choice.h"
#include "core/base/host.h"
#include "core/schedule/frame_queue.h"
#include "core/schedule/shared_queues.h"

namespace jp2cuda {

// A decoder that has been moved from has none. In a forked child it is of no use, and even its locks may be
// held by threads that do not exist there.
class Decoder::Impl {
 public:
  explicit Impl(const Config& config)
      : choice(choose_backend(config)),
        queue(queue_for(config, choice.device), config.decodes_files ? Job::Kind::files : Job::Kind::video) {}

  static bool works(const std::unique_ptr<Impl>& impl) { return impl && !impl->process.is_inherited(); }

  static Status why_not(const std::unique_ptr<Impl>& impl) {
    return {Code::bad_request,
            impl ? "this decoder was made before a fork, and works only in the parent process"
                 : "this decoder has been moved from"};
  }

  static void abandon_if_inherited(std::unique_ptr<Impl>& impl) {
    if (!works(impl)) static_cast<void>(impl.release());
  }

  const ProcessMark process;
  std::atomic<u64> unreceived = 0;
  BackendChoice choice;
  FrameQueue queue;
};

const char* name(Backend backend) noexcept {
  constexpr const char* kNames[] = {"auto", "cuda", "cpu", "emulated"};
  return kNames[std::size_t(backend)];
}

const char* version() noexcept { return JP2CUDA_VERSION; }

u64 host_memory() noexcept { return available_memory(); }

Status check_output_size(Size picture, u64 host_bytes, u64 max_pixels) noexcept {
  return status_of([&] {
    if (max_pixels != 0 && u64(picture.width) * picture.height > max_pixels) {
      fail(Code::limit, "a picture of ", picture.width, "x", picture.height,
           " is over the limit: max-pixels is ", max_pixels);
    }
    if (const u64 max_bytes = host_memory() / 2; host_bytes > max_bytes) {
      fail(Code::limit, "the picture takes ", host_bytes >> 20,
           " MB; the limit is half of this host's memory, ", max_bytes >> 20, " MB");
    }
  });
}

Result<Backend> resolve(Backend backend) noexcept {
  return guarded([&] { return resolve_backend(backend); });
}

Status probe(Backend backend) noexcept {
  return status_of([&] { require_usable(backend); });
}

Result<Decoder> Decoder::create(const Config& config) noexcept {
  return guarded([&] { return Decoder(std::make_unique<Impl>(config)); });
}

Decoder::Decoder(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Decoder::Decoder(Decoder&& other) noexcept = default;
Decoder::~Decoder() { Impl::abandon_if_inherited(impl_); }

Decoder& Decoder::operator=(Decoder&& other) noexcept {
  if (this != &other) Impl::abandon_if_inherited(impl_);
  impl_ = std::move(other.impl_);
  return *this;
}

Status Decoder::submit(Request request) noexcept { return submit(std::move(request), {}); }

Status Decoder::submit(Request request, const ColorTransform& transform) noexcept {
  if (!Impl::works(impl_)) return Impl::why_not(impl_);
  return status_of([&] {
    OutputFormat format(request.destination.layout, transform);
    impl_->queue.submit(std::move(request), std::move(format));
    ++impl_->unreceived;
  });
}

std::optional<Frame> Decoder::receive() noexcept {
  Frame frame;
  return receive({&frame, 1}) ? std::optional(std::move(frame)) : std::nullopt;
}

// In a forked child, each frame that was in flight ends with the error.
std::size_t Decoder::receive(std::span<Frame> frames) noexcept {
  if (!impl_ || frames.empty()) return 0;
  std::size_t count = 0;
  if (Impl::works(impl_)) {
    count = impl_->queue.receive(frames);
  } else if (i64(impl_->unreceived) > 0) {
    frames[count++] = {.status = Impl::why_not(impl_)};
  }
  impl_->unreceived -= count;
  return count;
}

bool Decoder::full() const noexcept { return Impl::works(impl_) && impl_->queue.full(); }

void Decoder::cancel() noexcept {
  if (Impl::works(impl_)) impl_->queue.cancel();
}

u32 Decoder::depth_limit(const Request& request) const noexcept {
  if (!Impl::works(impl_)) return 1;
  const auto cost = guarded([&] {
    Task task(request, request.destination.layout);
    task.whole = task.source().selected_area(request.selection);
    task.output_bytes = bytes_of_planes(task.source(), task.whole, task.format);
    return impl_->queue.jobs().cost_of(task);
  });
  return cost.ok() ? cost->max_in_flight : 1;
}

Result<std::shared_ptr<u8>> Decoder::allocate_host(std::size_t bytes) noexcept {
  if (!Impl::works(impl_)) return Impl::why_not(impl_);
  return guarded([&] { return impl_->queue.jobs().allocate_host(std::max<std::size_t>(bytes, 1)); });
}

Backend Decoder::backend() const noexcept { return impl_ ? impl_->choice.backend : Backend::cpu; }

const std::string& Decoder::description() const noexcept {
  static const std::string none = "none";
  return impl_ ? impl_->choice.description : none;
}

Stats Decoder::stats() const noexcept { return Impl::works(impl_) ? impl_->queue.stats() : Stats{}; }

}  // namespace jp2cuda
