// What every call into the library needs: its structs, its failures, and the GIL.
#pragma once

#include <cxxabi.h>
#include <jp2cuda/jp2cuda_c.h>
#include <jp2cuda/status.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

#include <memory>

namespace jp2cuda::python {

namespace nb = nanobind;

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

// Makes a call of the C API, whose last argument is the place for its error.
template <class Function, class... Arguments>
void call(Function function, Arguments... arguments) {
  jp2cuda_error error;
  if (function(arguments..., &error) != JP2CUDA_OK) raise(error);
}

// For the few calls of the C++ API.
inline jp2cuda_error error_of(const Status& status) {
  jp2cuda_error error{jp2cuda_status(status.code), 0, JP2CUDA_NO_INDEX, ""};
  status.message.copy(error.message, sizeof error.message - 1);
  return error;
}

// For work without the GIL, which throws only for want of memory.
template <class Work>
jp2cuda_status guarded(jp2cuda_error& error, const Work& work) noexcept {
  try {
    return work();
  } catch (const std::exception& cause) {
    error = error_of({Code::out_of_memory, cause.what()});
    return error.status;
  }
}

inline void check(const Status& status) {
  if (!status.ok()) raise(error_of(status));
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

template <class Work>
auto without_gil(const Work& work) {
  const WithoutGil released;
  return work();
}

template <class Function, class... Arguments>
void call_without_gil(Function function, Arguments... arguments) {
  call([&](jp2cuda_error* error) { return without_gil([&] { return function(arguments..., error); }); });
}

// For the library's threads. During shutdown the work is not done. nanobind's guard for the GIL cannot be
// unwound, which is how Python ends a thread then.
template <class Work>
void with_gil(const Work& work) {
  if (Py_IsInitialized() == 0) return;
  try {
    const PyGILState_STATE state = PyGILState_Ensure();
    work();
    PyGILState_Release(state);
  } catch (const abi::__forced_unwind&) {
    sleep_until_exit();
  }
}

constexpr int32_t kSignalCheckMs = 50;

// Repeats `attempt(timeout_ms)` until it no longer says to try later, and lets Python see Ctrl-C in between.
template <class Attempt>
jp2cuda_status interruptibly(const Attempt& attempt) {
  for (;;) {
    const jp2cuda_status status = without_gil([&] { return attempt(kSignalCheckMs); });
    if (status != JP2CUDA_TRY_LATER) return status;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
}

// Releasing a handle may wait for a thread of the library's, and that may be in a reader that needs the
// GIL.
template <auto release>
struct ReleaseWithoutGil {
  template <class Handle>
  void operator()(Handle* handle) const {
    without_gil([&] { release(handle); });
  }
};

template <class Handle, auto release>
using Owned = std::unique_ptr<Handle, ReleaseWithoutGil<release>>;

void bind_images(nb::module_& module);
void bind_decoders(nb::module_& module);
void bind_jobs(nb::module_& module);
void bind_sizes(nb::module_& module);
void bind_stacks(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_mosaics(nb::module_& module);
void bind_pixel_data(nb::module_& module);

}  // namespace jp2cuda::python
