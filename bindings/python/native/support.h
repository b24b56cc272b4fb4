// What every call into the library needs: its structs, its failures, and the GIL let go of.
#pragma once

#include <cxxabi.h>
#include <jp2cuda/jp2cuda_c.h>
#include <jp2cuda/status.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

#include <memory>

namespace jp2cuda::python {

namespace nb = nanobind;

template <class Struct>
Struct sized() {
  Struct value{};
  value.struct_size = sizeof(Struct);
  return value;
}

// Raises the jp2cuda.Error for a failure. `cause` is what a reader raised, if one did.
[[noreturn]] inline void raise(const jp2cuda_error& error, nb::handle cause = {}) {
  const nb::object exception =
      nb::module_::import_("jp2cuda._errors")
          .attr("from_library")(jp2cuda_status_name(error.status), error.message,
                                error.index == JP2CUDA_NO_INDEX ? nb::none() : nb::cast(error.index),
                                error.system_error, cause ? cause : nb::none());
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
  throw nb::python_error();
}

inline void check(jp2cuda_status status, const jp2cuda_error& error) {
  if (status != JP2CUDA_OK) raise(error);
}

// For the few calls of the C++ API.
inline void check(const Status& status) {
  if (status.ok()) return;
  jp2cuda_error error{jp2cuda_status(status.code), 0, JP2CUDA_NO_INDEX, ""};
  status.message.copy(error.message, sizeof error.message - 1);
  raise(error);
}

// Before 3.14, Python ends a thread that asks for the GIL during shutdown by unwinding it, which aborts the
// process at the first destructor. Such a thread must sleep instead, as it does from 3.14 on.
[[noreturn]] inline void sleep_until_exit() {
  for (;;) pause();
}

class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (const abi::__forced_unwind&) {
      sleep_until_exit();
    }
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

template <class Call>
auto without_gil(const Call& call) {
  const WithoutGil released;
  return call();
}

// For the library's threads. During shutdown the call is not made. nanobind's guard for the GIL cannot be
// unwound, which is how Python ends a thread then.
template <class Call>
void with_gil(const Call& call) {
  if (Py_IsInitialized() == 0) return;
  try {
    const PyGILState_STATE state = PyGILState_Ensure();
    call();
    PyGILState_Release(state);
  } catch (const abi::__forced_unwind&) {
    sleep_until_exit();
  }
}

// Repeats `call(timeout_ms)` until it no longer says to try later, and lets Python see Ctrl-C in between.
template <class Call>
jp2cuda_status interruptibly(const Call& call) {
  constexpr int32_t kSignalCheckMs = 50;
  for (;;) {
    const jp2cuda_status status = without_gil([&] { return call(kSignalCheckMs); });
    if (status != JP2CUDA_TRY_LATER) return status;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
}

// Letting go of a handle may wait for a thread of the library's, and that may be in a reader that needs the
// GIL.
template <auto let_go>
struct LetGo {
  template <class Handle>
  void operator()(Handle* handle) const {
    without_gil([&] { let_go(handle); });
  }
};

template <class Handle, auto let_go>
using Owned = std::unique_ptr<Handle, LetGo<let_go>>;

// The handle of a _native.Decoder.
jp2cuda_decoder* handle_of_decoder(nb::handle decoder);

void bind_images(nb::module_& module);
void bind_decoders(nb::module_& module);
void bind_arrays(nb::module_& module);

}  // namespace jp2cuda::python
