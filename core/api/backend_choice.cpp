#include "core/api/backend_choice.h"

#include <strings.h>

#include <cstdlib>

#include "core/fallback/openjpeg.h"

namespace jp2cuda {
namespace {

BackendChoice on_device(Backend backend, const std::shared_ptr<Device>& device) {
  return {backend, device, device->properties().name};
}

std::string without_outer_spaces(std::string text) {
  constexpr const char* kSpaces = " \t\r\n";
  text.erase(text.find_last_not_of(kSpaces) + 1);
  return text.erase(0, text.find_first_not_of(kSpaces));
}

}  // namespace

Backend resolve_backend(Backend backend) {
  const char* variable = backend == Backend::automatic ? std::getenv("JP2CUDA_BACKEND") : nullptr;
  const std::string asked = without_outer_spaces(variable ? variable : "");
  if (asked.empty()) return backend;
  for (const Backend known : {Backend::automatic, Backend::cuda, Backend::cpu, Backend::emulated}) {
    if (strcasecmp(asked.c_str(), name(known)) == 0) return known;
  }
  fail(Code::bad_request, "JP2CUDA_BACKEND must be auto, cuda or cpu, not '", printable(asked), "'");
}

void require_usable(Backend backend) {
  backend = resolve_backend(backend);
  if (backend == Backend::cuda) probe_cuda();
  if (backend == Backend::emulated) open_emulated_device();
}

BackendChoice choose_backend(const Config& config) {
  const Backend backend = resolve_backend(config.backend);
  if (backend == Backend::cpu) return {Backend::cpu, nullptr, openjpeg_description()};
  if (backend == Backend::emulated) return on_device(Backend::emulated, open_emulated_device());
  try {
    return on_device(Backend::cuda, open_cuda_device(config));
  } catch (const Error& error) {
    // A caller who names a GPU that is not there has made a mistake, unless there is none at all.
    const bool wrong_index = config.device > 0 && probe(Backend::cuda).ok();
    if (backend == Backend::cuda || error.code() != Code::no_device || wrong_index) throw;
    return {Backend::cpu, nullptr, concat(openjpeg_description(), " (", error.what(), ")")};
  }
}

}  // namespace jp2cuda
