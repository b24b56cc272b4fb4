// The public Decoder: chooses a backend, and keeps exceptions on this side of the API.
#include "jp2cuda/decoder.h"

#include "core/decoder/scheduler.h"
#include "core/fallback/openjpeg.h"

namespace jp2cuda {
namespace {

struct Choice {
  Backend backend;
  std::shared_ptr<Device> device;
  std::string description;
};

Choice on_device(Backend backend, const std::shared_ptr<Device>& device) {
  return {backend, device, device->properties().name};
}

Choice choose_backend(const Config& config) {
  if (config.backend == Backend::cpu) return {Backend::cpu, nullptr, openjpeg_description()};
  if (config.backend == Backend::emulated) return on_device(Backend::emulated, open_emulated_device());
  try {
    return on_device(Backend::cuda, open_cuda_device(config));
  } catch (const Error& error) {
    // A caller who names a GPU that is not there has made a mistake, unless there is none at all.
    const bool wrong_index = config.device > 0 && probe(Backend::cuda).ok();
    if (config.backend == Backend::cuda || error.code() != Code::no_device || wrong_index) throw;
    return {Backend::cpu, nullptr, concat(openjpeg_description(), " (", error.what(), ")")};
  }
}

template <class Function>
Status status_of(Function function) {
  try {
    function();
    return {};
  } catch (const std::exception&) {
    return current_failure();
  }
}

}  // namespace

class Decoder::Impl {
 public:
  explicit Impl(const Config& config) : choice(choose_backend(config)), scheduler(config, choice.device) {}

  Choice choice;
  Scheduler scheduler;
};

const char* name(Backend backend) noexcept {
  constexpr const char* kNames[] = {"auto", "cuda", "cpu", "emulated"};
  return kNames[std::size_t(backend)];
}

const char* version() noexcept { return JP2CUDA_VERSION; }

Status probe(Backend backend) noexcept {
  return status_of([&] {
    if (backend == Backend::cuda) probe_cuda();
    if (backend == Backend::emulated) open_emulated_device();
  });
}

Result<Decoder> Decoder::create(const Config& config) noexcept {
  return guarded([&] { return Decoder(std::make_unique<Impl>(config)); });
}

Decoder::Decoder(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Decoder::Decoder(Decoder&& other) noexcept = default;
Decoder& Decoder::operator=(Decoder&& other) noexcept = default;
Decoder::~Decoder() = default;

Status Decoder::submit(Request request) noexcept {
  return status_of([&] { impl_->scheduler.submit(std::move(request)); });
}

std::optional<Frame> Decoder::receive() noexcept { return impl_->scheduler.queue().pop(); }
bool Decoder::full() const noexcept { return impl_->scheduler.queue().full(); }
void Decoder::cancel() noexcept { impl_->scheduler.queue().cancel(); }

u32 Decoder::depth_limit(const Request& request) const noexcept {
  const auto limit = guarded([&] { return impl_->scheduler.depth_limit(request); });
  return limit.ok() ? *limit : 1;
}

Result<std::shared_ptr<u8>> Decoder::allocate_host(std::size_t bytes) noexcept {
  return guarded([&] { return impl_->scheduler.engine().allocate_host(std::max<std::size_t>(bytes, 1)); });
}

Backend Decoder::backend() const noexcept { return impl_->choice.backend; }
const std::string& Decoder::description() const noexcept { return impl_->choice.description; }
Stats Decoder::stats() const noexcept { return impl_->scheduler.stats(); }

}  // namespace jp2cuda
