// The emulator is a module of the tests, and is never installed. A development build leaves it in the build
// folder, beside the one that holds this library.
#include <dlfcn.h>
#include <link.h>

#include <filesystem>

#include "core/codestream/error.h"
#include "core/runtime/device.h"

namespace jp2cuda {

std::shared_ptr<Device> open_emulated_device() {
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

}  // namespace jp2cuda
