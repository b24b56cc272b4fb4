// Keeps an exception with the unwinder that threw it.
//
// A process may have two: libgcc_s, and libunwind, which GStreamer links. Each shared object is bound to
// whichever the loader finds first when that object is loaded. If libstdc++ came before GStreamer and we come
// after, it throws with libgcc_s, and our clean-up code would resume with libunwind. That hands libstdc++ a
// context that its own unwinder cannot read, and the process aborts. Binding to libgcc_s is no cure, since in
// gst-launch-1.0 it is libstdc++ that has libunwind.
//
// So the linker's --wrap sends two calls here. The personality routine is called by the unwinder at work,
// before any of our clean-up code runs, and that code then resumes with the same one.
#include <dlfcn.h>
#include <unwind.h>

#include <atomic>
#include <cstdint>

namespace jp2cuda::unwinder {

using Resume = void(_Unwind_Exception*);
using Personality = _Unwind_Reason_Code(int, _Unwind_Action, std::uint64_t, _Unwind_Exception*,
                                        _Unwind_Context*);

[[gnu::visibility("default")]] Resume loaders_resume asm("__real__Unwind_Resume");
[[gnu::visibility("default")]] Personality standard_personality asm("__real___gxx_personality_v0");
Resume resume asm("__wrap__Unwind_Resume");
Personality personality asm("__wrap___gxx_personality_v0");

namespace {

// libstdc++ works with only one unwinder, so these do not change once they are known.
std::atomic<const void*> address_in_unwinder = nullptr;
std::atomic<Resume*> unwinders_resume = nullptr;

// Null if that is not in a shared library. The library stays loaded.
Resume* resume_beside(const void* address) {
  Dl_info library{};
  if (!address || dladdr(address, &library) == 0) return nullptr;
  void* handle = dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  return handle ? reinterpret_cast<Resume*>(dlsym(handle, "_Unwind_Resume")) : nullptr;
}

}  // namespace

_Unwind_Reason_Code personality(int version, _Unwind_Action actions, std::uint64_t language,
                                _Unwind_Exception* exception, _Unwind_Context* context) {
  address_in_unwinder = __builtin_return_address(0);
  return standard_personality(version, actions, language, exception, context);
}

void resume(_Unwind_Exception* exception) {
  if (!unwinders_resume) unwinders_resume = resume_beside(address_in_unwinder);
  Resume* const found = unwinders_resume;
  (found ? found : loaders_resume)(exception);
}

}  // namespace jp2cuda::unwinder
