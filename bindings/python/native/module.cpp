// jp2cuda._native: the C API's handles as Python objects. _native.pyi describes them.
#include <jp2cuda/io_threads.h>

#include "bindings/python/native/support.h"

namespace jp2cuda::python {
namespace {

// The thread gets a bare reference, since only the holder of the GIL may drop one.
void call_on_io_thread(nb::callable work) {
  check(run_on_io_thread([function = work.ptr()] {
    with_gil([&] {
      PyObject* const result = PyObject_CallNoArgs(function);
      if (!result) PyErr_WriteUnraisable(function);
      Py_XDECREF(result);
      Py_DECREF(function);
    });
  }));
  work.release();
}

}  // namespace
}  // namespace jp2cuda::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace jp2cuda::python;
  nb::set_leak_warnings(false);  // other libraries' tensors may well outlive the interpreter
  module.attr("version") = jp2cuda_version();
  module.def("run_on_io_thread", call_on_io_thread);
  bind_decoders(module);
  bind_images(module);
  bind_jobs(module);
  bind_sizes(module);
  bind_stacks(module);
  bind_arrays(module);
  bind_mosaics(module);
  bind_pixel_data(module);
}
