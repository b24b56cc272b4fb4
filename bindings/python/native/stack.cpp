// A StackFiller as Python drives it: on the caller's thread, or with its opening on an I/O thread.
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings/python/native/background.h"
#include "bindings/python/native/stack_filler.h"

namespace jp2cuda::python {
namespace {

class Stack {
 public:
  Stack(nb::object decoder, const nb::list& sources, const Selection& selection, Regions regions,
        uint64_t max_pixels, bool salvage, const ArrayForm& form, ItemForms items,
        std::optional<Target> target)
      : filler_(std::in_place, std::move(decoder), sources, selection, std::move(regions),
                jp2cuda_limits{
                    .struct_size = sizeof(jp2cuda_limits), .max_pixels = max_pixels, .salvage = salvage},
                form, std::move(items), std::move(target)) {}

  void start() {
    filler_.start([](StackFiller& filler) { return filler.submit(kSignalCheckMs); });
  }

  bool is_opening() const { return filler_.is_running(); }
  bool is_ready() const { return !is_opening() && (status_ != JP2CUDA_TRY_LATER || filler_->has_finished()); }
  size_t depth_limit() const { return is_opening() ? 0 : filler_->depth_limit(); }

  // False if it is still opening.
  bool wait_until_open(int32_t timeout_ms) {
    filler_.require_own_process();
    return !is_opening() || without_gil([&] { return filler_.wait(timeout_ms); }) != JP2CUDA_TRY_LATER;
  }

  // Until it has finished or failed. Only Ctrl-C raises.
  void wait() {
    filler_.require_own_process();
    const auto attempt = [&](int32_t timeout_ms) {
      jp2cuda_status status = filler_.has_started() ? filler_.wait(timeout_ms) : filler_->submit(timeout_ms);
      if (status == JP2CUDA_OK) status = filler_->finish(timeout_ms);
      if (status != JP2CUDA_OK && status != JP2CUDA_TRY_LATER) filler_->close();
      return status;
    };
    if (status_ == JP2CUDA_TRY_LATER) status_ = interruptibly(attempt);
  }

  // After wait().
  const Notes& notes() const { return filler_->notes(); }
  const Skipped& skipped() const { return filler_->skipped(); }
  const std::set<uint32_t>& depths() const { return filler_->depths(); }
  nb::tuple result() {
    if (status_ != JP2CUDA_OK) filler_->raise_failure();
    return nb::make_tuple(filler_->take_memory(), filler_->shape());
  }

  void close() {
    if (!filler_.is_inherited()) without_gil([&] { filler_->close(); });
  }

 private:
  Background<StackFiller> filler_;
  jp2cuda_status status_ = JP2CUDA_TRY_LATER;
};

}  // namespace

void bind_stacks(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<ArrayForm>(module, "ArrayForm")
      .def(nb::init<bool, bool, std::optional<jp2cuda_type>, std::vector<double>, std::vector<double>, bool,
                    bool>(),
           "on_device"_a, "planar"_a, "type"_a.none(), "mean"_a, "std"_a, "by_depth"_a, "skips_bad"_a);
  nb::class_<ItemForms>(module, "ItemForms")
      .def(nb::init<std::vector<bool>, decltype(ItemForms::rescales)>());
  nb::class_<Target>(module, "Target").def(nb::init<Destination, Place, int64_t>());
  nb::class_<Stack>(module, "Stack")
      .def(nb::init<nb::object, const nb::list&, const Selection&, Regions, uint64_t, bool, const ArrayForm&,
                    ItemForms, std::optional<Target>>(),
           "decoder"_a, "sources"_a, "selection"_a, "regions"_a, "max_pixels"_a, "salvage"_a, "form"_a,
           "items"_a, "target"_a.none())
      .def("start", &Stack::start)
      .def_prop_ro("is_opening", &Stack::is_opening)
      .def_prop_ro("is_ready", &Stack::is_ready)
      .def_prop_ro("depth_limit", &Stack::depth_limit)
      .def("wait_until_open", &Stack::wait_until_open)
      .def("wait", &Stack::wait)
      .def_prop_ro("notes", &Stack::notes)
      .def_prop_ro("skipped", &Stack::skipped)
      .def_prop_ro("depths", &Stack::depths)
      .def("result", &Stack::result)
      .def("close", &Stack::close);
  static const PyType_Slot kSlots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(HostBuffer::get_buffer)},
                                       {}};
  const nb::class_<HostBuffer> host_buffer(module, "HostBuffer", nb::type_slots(kSlots));
  module.def("common_type", common_type);
}

}  // namespace jp2cuda::python
