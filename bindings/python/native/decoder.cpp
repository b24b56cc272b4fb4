// Decoders, their jobs, and their device memory.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <string_view>

#include "bindings/python/native/image.h"

namespace jp2cuda::python {
namespace {

// The memory that the items of a job are written to.
struct Destination {
  nb::object owner;
  uintptr_t address;
  size_t size;
  jp2cuda_memory memory;
  jp2cuda_type type;
  std::vector<float> scale;
  std::vector<float> bias;
  std::optional<uintptr_t> after_stream;
};

// Where one item lies in it: the offset, and the strides of row, column and channel, all in bytes.
using Place = std::array<int64_t, 4>;

void* pointer(uintptr_t address) { return reinterpret_cast<void*>(address); }

jp2cuda_destination destination_of(const Destination& whole, const Place& place) {
  return {.struct_size = sizeof(jp2cuda_destination),
          .data = pointer(whole.address),
          .size = whole.size,
          .offset = size_t(place[0]),
          .memory = whole.memory,
          .type = whole.type,
          .row_stride = place[1],
          .column_stride = place[2],
          .channel_stride = place[3],
          .scale = whole.scale.empty() ? nullptr : whole.scale.data(),
          .bias = whole.bias.empty() ? nullptr : whole.bias.data(),
          .scale_count = uint32_t(std::min(whole.scale.size(), whole.bias.size()))};
}

// One thread uses it. It keeps alive all that the library reads and writes.
class Job {
 public:
  Job(jp2cuda_job* handle, nb::list images, nb::object output)
      : images_(std::move(images)), output_(std::move(output)), handle_(handle) {}

  bool finished() const { return jp2cuda_job_poll(handle_.get()) == images_.size(); }

  // Returns (index, text, whether it is damage) for all that the user should be told.
  nb::list wait(bool salvage) {
    jp2cuda_error error;
    const jp2cuda_status status = interruptibly(
        [&](int32_t timeout_ms) { return jp2cuda_job_wait(handle_.get(), timeout_ms, &error); });
    if (status != JP2CUDA_OK && !(status == JP2CUDA_DAMAGED && salvage)) raise_for_images(error, images_);
    nb::list notes;
    for (size_t i = 0; i < images_.size(); ++i) {
      jp2cuda_outcome outcome{sizeof(outcome)};
      call(jp2cuda_job_outcome, handle_.get(), i, &outcome);
      if (*outcome.damage != '\0') notes.append(nb::make_tuple(i, outcome.damage, true));
      if (*outcome.warning != '\0') notes.append(nb::make_tuple(i, outcome.warning, false));
    }
    return notes;
  }

  void cancel() { jp2cuda_job_cancel(handle_.get()); }
  void close() { handle_.reset(); }

 private:
  nb::list images_;
  nb::object output_;
  Owned<jp2cuda_job, jp2cuda_job_release> handle_;  // last, so that it goes first
};

class Buffer {
 public:
  explicit Buffer(jp2cuda_buffer* handle) : handle_(handle) {}

  uintptr_t address() const { return reinterpret_cast<uintptr_t>(jp2cuda_buffer_data(handle_.get())); }

  void read(size_t offset, uintptr_t into, size_t size) const {
    call_without_gil(jp2cuda_buffer_read, handle_.get(), offset, pointer(into), size);
  }

  void write(size_t offset, uintptr_t from, size_t size) {
    call_without_gil(jp2cuda_buffer_write, handle_.get(), offset, pointer(from), size);
  }

  void copy_rows(const Buffer& from, const std::vector<std::array<size_t, 6>>& copies) {
    std::vector<jp2cuda_row_copy> all;
    all.reserve(copies.size());
    for (const auto& [to_offset, to_stride, from_offset, from_stride, row_size, rows] : copies) {
      all.push_back(
          {sizeof(jp2cuda_row_copy), to_offset, to_stride, from_offset, from_stride, row_size, rows});
    }
    call_without_gil(jp2cuda_buffer_copy_rows, handle_.get(), from.handle_.get(), all.data(), all.size());
  }

 private:
  Owned<jp2cuda_buffer, jp2cuda_buffer_release> handle_;
};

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

class Decoder {
 public:
  Decoder(std::string_view backend, int32_t device, uint32_t max_threads, uint64_t max_memory) {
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

  jp2cuda_decoder* handle() const { return handle_.get(); }
  const char* backend() const { return jp2cuda_backend_name(info_.backend); }
  int32_t device() const { return info_.device; }
  const char* description() const { return info_.description; }

  uint64_t counter(const char* name) const {
    uint64_t value = 0;
    call_without_gil(jp2cuda_decoder_counter, handle_.get(), name, &value);
    return value;
  }

  Buffer allocate(size_t size) {
    jp2cuda_buffer* buffer = nullptr;
    call_without_gil(jp2cuda_buffer_allocate, handle_.get(), JP2CUDA_MEMORY_DEVICE, size, &buffer);
    return Buffer(buffer);
  }

  Job submit(const nb::list& images, const Selection& selection, const Regions& regions,
             const Destination& destination, const std::vector<Place>& places) {
    const size_t count = images.size();
    std::vector<jp2cuda_selection> selections(count);
    std::vector<jp2cuda_destination> destinations(count);
    std::vector<jp2cuda_item> items(count);
    for (size_t i = 0; i < count; ++i) {
      const Image& image = image_at(images, i);
      selections[i] = selection.of_item(image, regions, i);
      destinations[i] = destination_of(destination, places.at(i));
      items[i] = {sizeof(jp2cuda_item), image.handle(), &selections[i], &destinations[i]};
    }
    const jp2cuda_job_options options{sizeof(options), destination.after_stream.has_value(),
                                      pointer(destination.after_stream.value_or(0))};

    jp2cuda_job* job = nullptr;
    jp2cuda_error error;
    const jp2cuda_status status = interruptibly([&](int32_t timeout_ms) {
      return jp2cuda_submit(handle_.get(), items.data(), count, &options, timeout_ms, &job, &error);
    });
    if (status != JP2CUDA_OK) raise_for_images(error, images);
    return {job, images, destination.owner};
  }

 private:
  Owned<jp2cuda_decoder, jp2cuda_decoder_destroy> handle_;
  jp2cuda_decoder_info info_{sizeof(info_)};
};

}  // namespace

jp2cuda_decoder* handle_of_decoder(nb::handle decoder) { return nb::cast<Decoder&>(decoder).handle(); }

void bind_decoders(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Destination>(module, "Destination")
      .def(nb::init<nb::object, uintptr_t, size_t, jp2cuda_memory, jp2cuda_type, std::vector<float>,
                    std::vector<float>, std::optional<uintptr_t>>(),
           "owner"_a, "address"_a, "size"_a, "memory"_a, "type"_a, "scale"_a, "bias"_a,
           "after_stream"_a.none());
  nb::class_<Job>(module, "Job")
      .def_prop_ro("finished", &Job::finished)
      .def("wait", &Job::wait)
      .def("cancel", &Job::cancel)
      .def("close", &Job::close);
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
      .def("allocate", &Decoder::allocate)
      .def("submit", &Decoder::submit);
  module.def("resolve_backend", resolved_backend);
  module.def("current_device", jp2cuda_current_device);

  module.attr("MEMORY_HOST") = int(JP2CUDA_MEMORY_HOST);
  module.attr("MEMORY_PINNED") = int(JP2CUDA_MEMORY_PINNED);
  module.attr("MEMORY_DEVICE") = int(JP2CUDA_MEMORY_DEVICE);
}

}  // namespace jp2cuda::python
