// The emulator is a module of the tests, and is never installed. A development build leaves it in the build
// folder, beside the one that holds this library.
#include <dlfcn.h>
#include <link.h>

#include <filesystem>
#include <mutex>

#include "core/base/error.h"
#include "core/base/process_mark.h"
#include "core/device/device.h"

namespace jp2cuda {

namespace {

std::shared_ptr<Device> load_emulator() {
  Dl_info self{};
  link_map* object = nullptr;
  if (JP2CUDA_DEVELOPMENT && dladdr1(reinterpret_cast<void*>(&open_emulated_device), &self,
                                     reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) != 0) {
    // A test program that has the library linked in has no name there.
    const auto path = std::filesystem::canonical(*object->l_name ? object->l_name : "/proc/self/exe")
                          .replace_filename("../tests/jp2cuda-emulator.so");
    void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_NODELETE);
    if (void* entry = module ? dlsym(module, "jp2cuda_create_emulated_device") : nullptr) {
      return std::shared_ptr<Device>(reinterpret_cast<Device* (*)()>(entry)());
    }
  }
  fail(Code::no_device, "the emulated backend exists only in a development build");
}

struct Emulator {
  std::mutex mutex;
  std::weak_ptr<Device> device;
};

}  // namespace

// A process has one, as it has one primary context on a GPU.
std::shared_ptr<Device> open_emulated_device() {
  static const auto* const emulators = new PerProcess<Emulator>;
  Emulator& emulator = emulators->get();
  const std::lock_guard lock(emulator.mutex);
  std::shared_ptr<Device> device = emulator.device.lock();
  if (!device) emulator.device = device = load_emulator();
  return device;
}

}  // namespace jp2cuda
