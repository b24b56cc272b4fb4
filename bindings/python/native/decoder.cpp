#include "bindings/python/native/decoder.h"

#include <jp2cuda/io_threads.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

namespace jp2cuda::python {
namespace {

jp2cuda_backend backend_named(std::string_view name) {
  for (jp2cuda_backend backend = 0; const char* known = jp2cuda_backend_name(backend); ++backend) {
    if (name == known) return backend;
  }
  throw nb::value_error("there is no such backend");
}

const char* resolved_backend(std::string_view name) {
  jp2cuda_backend resolved = JP2CUDA_BACKEND_AUTO;
  call(jp2cuda_backend_resolve, backend_named(name), &resolved);
  return jp2cuda_backend_name(resolved);
}

}  // namespace

void Buffer::copy_rows(const Buffer& from, const std::vector<RowCopy>& copies) {
  std::vector<jp2cuda_row_copy> all;
  all.reserve(copies.size());
  for (const auto& [to_offset, to_stride, from_offset, from_stride, row_size, rows] : copies) {
    all.push_back({sizeof(jp2cuda_row_copy), to_offset, to_stride, from_offset, from_stride, row_size, rows});
  }
  call_without_gil(jp2cuda_buffer_copy_rows, handle_.get(), from.handle_.get(), all.data(), all.size());
}

Decoder::Decoder(std::string_view backend, int32_t device, uint32_t max_threads, uint64_t max_memory) {
  const jp2cuda_decoder_options options{.struct_size = sizeof(options),
                                        .backend = backend_named(backend),
                                        .device = device,
                                        .max_threads = max_threads,
                                        .max_memory = max_memory};
  jp2cuda_decoder* handle = nullptr;
  call_without_gil(jp2cuda_decoder_create, &options, &handle);
  handle_.reset(handle);
  call(jp2cuda_decoder_describe, handle, &info_);
}

// If it did not wait, the library's decoder could end on an I/O thread while the process exits.
Decoder::~Decoder() {
  if (getpid() != process_) return;
  for (int count = *releasing_; count > 0; count = *releasing_) releasing_->wait(count);
}

uint64_t Decoder::counter(const char* name) const {
  uint64_t value = 0;
  call_without_gil(jp2cuda_decoder_counter, handle_.get(), name, &value);
  return value;
}

Buffer Decoder::allocate(size_t size) {
  jp2cuda_buffer* buffer = nullptr;
  call_without_gil(jp2cuda_buffer_allocate, handle_.get(), JP2CUDA_MEMORY_DEVICE, size, &buffer);
  return {buffer, size};
}

void Decoder::release_on_io_thread(jp2cuda_job* job) {
  ++*releasing_;
  run_on_io_thread_or_here([job, releasing = releasing_] {
    jp2cuda_job_release(job);
    --*releasing;
    releasing->notify_all();
  });
}

void bind_decoders(nb::module_& module) {
  nb::class_<Buffer>(module, "Buffer")
      .def_prop_ro("address", &Buffer::address)
      .def("read", &Buffer::read)
      .def("write", &Buffer::write)
      .def("copy_rows", &Buffer::copy_rows);
  nb::class_<Decoder>(module, "Decoder")
      .def(nb::init<std::string_view, int32_t, uint32_t, uint64_t>())
      .def_prop_ro("backend", &Decoder::backend)
      .def_prop_ro("device", &Decoder::device)
      .def_prop_ro("description", &Decoder::description)
      .def("counter", &Decoder::counter)
      .def("allocate", &Decoder::allocate);
  module.def("resolve_backend", resolved_backend);
  module.def("current_device", jp2cuda_current_device);

  module.attr("MEMORY_HOST") = int(JP2CUDA_MEMORY_HOST);
  module.attr("MEMORY_PINNED") = int(JP2CUDA_MEMORY_PINNED);
  module.attr("MEMORY_DEVICE") = int(JP2CUDA_MEMORY_DEVICE);
}

}  // namespace jp2cuda::python
