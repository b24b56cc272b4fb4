// Jobs: many pictures into memory that Python has taken, or one into memory of its own.
#include <jp2cuda/decoder.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <sys/mman.h>

#include <string>

#include "bindings/python/native/decoder.h"
#include "bindings/python/native/image_list.h"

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

// What the user should be told of an item: its index, the text, and whether it is damage.
using Note = std::tuple<size_t, std::string, bool>;

// A job of the C API's. Its steps need no GIL, and are repeated while they say to try later.
struct Submission {
  jp2cuda_status submit(const Decoder& decoder, int32_t timeout_ms) {
    if (job) return JP2CUDA_OK;
    jp2cuda_job* made = nullptr;
    const jp2cuda_status status =
        jp2cuda_submit(decoder.handle(), items.data(), items.size(), &options, timeout_ms, &made, &error);
    job.reset(made);
    return status;
  }

  jp2cuda_status submit_and_wait(const Decoder& decoder, bool salvage, int32_t timeout_ms) {
    if (const jp2cuda_status status = submit(decoder, timeout_ms); status != JP2CUDA_OK) return status;
    const jp2cuda_status status = jp2cuda_job_wait(job.get(), timeout_ms, &error);
    if (status != JP2CUDA_OK && !(status == JP2CUDA_DAMAGED && salvage)) return status;
    for (size_t i = 0; i < items.size(); ++i) {
      jp2cuda_outcome outcome{sizeof(outcome)};
      if (jp2cuda_job_outcome(job.get(), i, &outcome, &error) != JP2CUDA_OK) return error.status;
      if (*outcome.damage != '\0') notes.emplace_back(i, outcome.damage, true);
      if (*outcome.warning != '\0') notes.emplace_back(i, outcome.warning, false);
    }
    return JP2CUDA_OK;
  }

  std::vector<jp2cuda_item> items;
  jp2cuda_job_options options{sizeof(options)};
  jp2cuda_error error{};
  std::vector<Note> notes;
  Owned<jp2cuda_job, jp2cuda_job_release> job;
};

// One thread uses it at a time. It keeps alive all that the library reads and writes.
class Job {
 public:
  // There is a place for each image, or just the first one's, and the others follow `step` bytes apart.
  Job(nb::object decoder, nb::list images, Selection selection, const Regions& regions,
      Destination destination, const std::vector<Place>& places, int64_t step)
      : decoder_object_(std::move(decoder)),
        decoder_(nb::cast<Decoder&>(decoder_object_)),
        images_(std::move(images)),
        selection_(std::move(selection)),
        destination_(std::move(destination)),
        selections_(images_.size()),
        destinations_(images_.size()) {
    for (size_t i = 0; i < selections_.size(); ++i) {
      const nb::handle listed = images_[i];
      const auto& image = nb::cast<Image&>(listed);
      has_readers_ |= image.has_reader();
      selections_[i] = selection_.of_item(image, regions, i);
      destinations_[i] = destination_of(destination_, places.at(places.size() == 1 ? 0 : i));
      destinations_[i].offset += i * size_t(step);
      work_.items.push_back({sizeof(jp2cuda_item), image.handle(), &selections_[i], &destinations_[i]});
    }
    work_.options.has_after_stream = destination_.after_stream.has_value();
    work_.options.after_stream = pointer(destination_.after_stream.value_or(0));
  }

  // Returns its depth limit.
  size_t start() {
    if (interruptibly([&](int32_t timeout_ms) { return work_.submit(decoder_, timeout_ms); }) != JP2CUDA_OK) {
      raise_for_images(work_.error, images_);
    }
    return jp2cuda_job_depth_limit(work_.job.get());
  }

  bool finished() const { return jp2cuda_job_poll(work_.job.get()) == work_.items.size(); }

  // Starts it if need be, waits, and releases it. Freeing a long job's items and images takes longer than all
  // else that the caller does for them, so an I/O thread does that, unless it might outlive a reader.
  std::vector<Note> finish(bool salvage) {
    constexpr size_t kMinLongJob = 32;
    const bool releases_later = work_.items.size() >= kMinLongJob && !has_readers_;
    const jp2cuda_status status = interruptibly([&](int32_t timeout_ms) {
      const jp2cuda_status ended = work_.submit_and_wait(decoder_, salvage, timeout_ms);
      if (ended == JP2CUDA_OK && !releases_later) jp2cuda_job_release(work_.job.release());
      return ended;
    });
    if (status != JP2CUDA_OK) raise_for_images(work_.error, images_);
    work_.items.clear();
    images_ = nb::list();
    if (releases_later) decoder_.release_on_io_thread(work_.job.release());
    return std::exchange(work_.notes, {});
  }

  void cancel() { jp2cuda_job_cancel(work_.job.get()); }
  void close() { work_.job.reset(); }

 private:
  nb::object decoder_object_;
  Decoder& decoder_;
  nb::list images_;
  Selection selection_;
  Destination destination_;
  std::vector<jp2cuda_selection> selections_;
  std::vector<jp2cuda_destination> destinations_;
  bool has_readers_ = false;
  Submission work_;  // last, so that it goes first
};

// Memory for a NumPy array, which takes it through the buffer protocol. It can be taken without the GIL.
class HostBuffer {
 public:
  // As NumPy does, it asks for huge pages, since touching a large array's small ones takes as long as
  // decoding it.
  explicit HostBuffer(size_t size) : bytes_(new std::byte[size]), size_(size) {
    constexpr size_t kMinForHugePages = 4 << 20;
    if (size < kMinForHugePages) return;
    const size_t before_page = -address() % getpagesize();
    madvise(bytes_.get() + before_page, size - before_page, MADV_HUGEPAGE);
  }

  uintptr_t address() const { return reinterpret_cast<uintptr_t>(bytes_.get()); }

  static int get_buffer(PyObject* object, Py_buffer* view, int flags) {
    const HostBuffer& own = *nb::inst_ptr<HostBuffer>(object);
    return PyBuffer_FillInfo(view, object, own.bytes_.get(), Py_ssize_t(own.size_), /*readonly=*/0, flags);
  }

 private:
  std::unique_ptr<std::byte[]> bytes_;
  size_t size_;
};

// One picture from its source to new memory, with the GIL released just once: among many threads, getting it
// back is most of the cost of a call. Returns a Buffer or a HostBuffer, the shape, and the notes.
nb::tuple read_picture(const nb::list& source, const Selection& selection, const Regions& region,
                       uint64_t max_pixels, bool salvage, const Decoder& decoder, bool to_device) {
  const jp2cuda_limits limits{.struct_size = sizeof(limits), .max_pixels = max_pixels, .salvage = salvage};
  ImageList images(source, {}, std::nullopt, false);
  const Image& image = *images.images().at(0);
  const jp2cuda_selection selected = selection.of_item(image, region, 0);
  jp2cuda_destination destination{sizeof(destination)};
  std::optional<Buffer> on_device;
  std::optional<HostBuffer> on_host;
  Submission work;

  const auto allocate = [&]() -> jp2cuda_status {
    const auto [height, width, channels, type, depth] = images.shape(0);
    destination.type = jp2cuda_type(type);
    destination.size = size_t(height) * width * channels * jp2cuda_type_size(destination.type);
    if (!to_device) {
      const Status fits = check_output_size({}, destination.size, 0);
      if (!fits.ok()) return (work.error = error_of(fits)).status;
      destination.data = pointer(on_host.emplace(destination.size).address());
      return JP2CUDA_OK;
    }
    destination.memory = JP2CUDA_MEMORY_DEVICE;
    jp2cuda_buffer* buffer = nullptr;
    const jp2cuda_status status =
        jp2cuda_buffer_allocate(decoder.handle(), destination.memory, destination.size, &buffer, &work.error);
    destination.data = pointer(on_device.emplace(buffer, destination.size).address());
    return status;
  };
  const jp2cuda_status status = interruptibly([&](int32_t timeout_ms) {
    if (work.items.empty()) {
      if (!images.prepare(nullptr, selection, region, limits)) return (work.error = images.error()).status;
      if (const jp2cuda_status taken = allocate(); taken != JP2CUDA_OK) return taken;
      work.items = {{sizeof(jp2cuda_item), image.handle(), &selected, &destination}};
    }
    const jp2cuda_status ended = work.submit_and_wait(decoder, salvage, timeout_ms);
    if (ended == JP2CUDA_OK) jp2cuda_job_release(work.job.release());
    return ended;
  });
  if (status != JP2CUDA_OK) raise_for_images(work.error, images.objects());
  nb::list notes = images.warnings();
  for (const Note& note : work.notes) notes.append(note);
  return nb::make_tuple(on_device ? nb::cast(std::move(*on_device)) : nb::cast(std::move(on_host.value())),
                        images.shapes()[0], notes);
}

}  // namespace

void bind_jobs(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Destination>(module, "Destination")
      .def(nb::init<nb::object, uintptr_t, size_t, jp2cuda_memory, jp2cuda_type, std::vector<float>,
                    std::vector<float>, std::optional<uintptr_t>>(),
           "owner"_a, "address"_a, "size"_a, "memory"_a, "type"_a, "scale"_a, "bias"_a,
           "after_stream"_a.none());
  nb::class_<Job>(module, "Job")
      .def(nb::init<nb::object, nb::list, Selection, const Regions&, Destination, const std::vector<Place>&,
                    int64_t>())
      .def("start", &Job::start)
      .def_prop_ro("finished", &Job::finished)
      .def("finish", &Job::finish)
      .def("cancel", &Job::cancel)
      .def("close", &Job::close);
  static const PyType_Slot kSlots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(HostBuffer::get_buffer)},
                                       {}};
  nb::class_<HostBuffer>(module, "HostBuffer", nb::type_slots(kSlots))
      .def_prop_ro("address", &HostBuffer::address);
  module.def("read_picture", read_picture);
}

}  // namespace jp2cuda::python
