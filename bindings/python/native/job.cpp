// Jobs: open images, each into its own place in memory that Python has taken.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings/python/native/submission.h"

namespace jp2cuda::python {
namespace {

// One thread uses it at a time. It keeps alive all that the library reads and writes.
class Job {
 public:
  Job(nb::object decoder, nb::list images, Selection selection, const Regions& regions,
      Destination destination, const std::vector<Place>& places)
      : decoder_(std::move(decoder)),
        images_(std::move(images)),
        selection_(std::move(selection)),
        destination_(std::move(destination)),
        work_(nb::cast<Decoder&>(decoder_), destination_.after_stream) {
    for (size_t i = 0; i < images_.size(); ++i) {
      const nb::handle listed = images_[i];
      const auto& image = nb::cast<Image&>(listed);
      work_.add(i, image, selection_.of_item(image, regions, i), destination_.at(places.at(i)));
    }
  }

  void start() {
    if (interruptibly([&](int32_t timeout_ms) { return work_.submit(timeout_ms, error_); }) != JP2CUDA_OK) {
      raise_for_images(error_, images_);
    }
  }

  bool finished() const { return work_.has_finished(); }

  Notes finish(bool salvage) {
    Notes notes;
    const auto attempt = [&](int32_t timeout_ms) { return work_.finish(salvage, timeout_ms, notes, error_); };
    if (interruptibly(attempt) != JP2CUDA_OK) raise_for_images(error_, images_);
    images_ = nb::list();
    return notes;
  }

  void cancel() { work_.cancel(); }
  void close() {
    without_gil([&] { work_.close(); });
  }

 private:
  nb::object decoder_;
  nb::list images_;
  Selection selection_;
  Destination destination_;
  jp2cuda_error error_{};
  Submission work_;  // last, so that it goes first
};

}  // namespace

void bind_jobs(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Destination>(module, "Destination")
      .def(nb::init<nb::object, uintptr_t, size_t, jp2cuda_memory, jp2cuda_type, std::optional<uintptr_t>>(),
           "owner"_a, "address"_a, "size"_a, "memory"_a, "type"_a, "after_stream"_a.none());
  nb::class_<Job>(module, "Job")
      .def(
          nb::init<nb::object, nb::list, Selection, const Regions&, Destination, const std::vector<Place>&>())
      .def("start", &Job::start)
      .def_prop_ro("finished", &Job::finished)
      .def("finish", &Job::finish)
      .def("cancel", &Job::cancel)
      .def("close", &Job::close);
}

}  // namespace jp2cuda::python
