#include "bindings/python/native/image.h"

#include <jp2cuda/decoder.h>
#include <jp2cuda/io_threads.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "bindings/python/native/decoder.h"
#include "bindings/python/native/image_list.h"

namespace jp2cuda::python {
namespace {

// Returns the images, and the warnings of the new ones.
nb::tuple open_many(const nb::list& sources, const ByteRanges& ranges, std::optional<uint32_t> picture,
                    const Decoder* decoder) {
  ImageList images(sources, ranges, picture, !ranges.empty());
  jp2cuda_decoder* const helper = decoder ? decoder->handle() : nullptr;
  if (!without_gil([&] { return images.open(images.all(), helper); })) images.raise_failure();
  return nb::make_tuple(images.objects(), images.warnings());
}

nb::list shapes(const nb::list& opened, const Selection& selection, const Regions& regions) {
  ImageList images(opened, {}, std::nullopt, false);
  if (!images.measure(images.all(), selection, regions)) images.raise_failure();
  return images.shapes();
}

// All that comes before memory is taken, with the GIL released once. Also returns the shapes.
nb::tuple prepare(const nb::list& sources, const Selection& selection, const Regions& regions,
                  uint64_t max_pixels, bool salvage, const Decoder& decoder) {
  ImageList images(sources, {}, std::nullopt, has_any(regions));
  const jp2cuda_limits limits{.struct_size = sizeof(limits), .max_pixels = max_pixels, .salvage = salvage};
  if (!without_gil(
          [&] { return images.prepare(images.all(), decoder.handle(), selection, regions, limits); })) {
    images.raise_failure();
  }
  return nb::make_tuple(images.objects(), images.warnings(), images.shapes());
}

// The same limits, for an array that is not one image's.
void check_size(uint32_t width, uint32_t height, uint64_t max_pixels, uint64_t host_bytes) {
  check(check_output_size({width, height}, host_bytes, max_pixels));
}

// Of sources as open_many takes them.
bool any_may_stall(const nb::list& sources) {
  for (const nb::handle source : sources) {
    if (PyObject_CheckBuffer(source.ptr()) != 0 || nb::isinstance<nb::str>(source)) continue;
    Image* image = nullptr;
    if (nb::try_cast(source, image) ? image->may_stall() : nb::cast<bool>(source.attr("may_stall"))) {
      return true;
    }
  }
  return false;
}

// Returns how many it applied to.
template <bool kOnlyIfUnknown>
size_t state_colors(const nb::list& images, jp2cuda_color_space space, jp2cuda_matrix matrix,
                    jp2cuda_range range) {
  size_t count = 0;
  for (const nb::handle object : images) {
    auto& image = nb::cast<Image&>(object);
    if (kOnlyIfUnknown && image.header().color_space != JP2CUDA_SPACE_UNKNOWN) continue;
    image.state_colors({space, matrix, range});
    ++count;
  }
  return count;
}

nb::list boxes_of(const Image& image) {
  nb::list boxes;
  for (uint32_t i = 0, count = image.header().boxes; i < count; ++i) {
    jp2cuda_box box{sizeof(box)};
    call(jp2cuda_image_box, image.handle(), i, &box);
    boxes.append(nb::make_tuple(nb::str(box.type), nb::bytes(box.uuid, sizeof box.uuid),
                                nb::bytes(box.data, box.size)));
  }
  return boxes;
}

nb::object icc_profile_of(const Image& image) {
  const jp2cuda_header header = image.header();
  if (!header.icc_profile) return nb::none();
  return nb::bytes(header.icc_profile, header.icc_profile_size);
}

// The array's colour space, and which of its channels is opacity.
nb::tuple colors_of(const Image& image) {
  const jp2cuda_selection first_pixel{
      .struct_size = sizeof(first_pixel), .has_region = 1, .width = 1, .height = 1};
  jp2cuda_shape shape{sizeof(shape)};
  call(jp2cuda_image_shape, image.handle(), &first_pixel, &shape);
  std::vector<jp2cuda_channel> bands(shape.channels, {sizeof(jp2cuda_channel)});
  call(jp2cuda_image_bands, image.handle(), &first_pixel, bands.data(), bands.size());
  const auto alpha = std::ranges::find(bands, JP2CUDA_ROLE_ALPHA, &jp2cuda_channel::role);
  return nb::make_tuple(shape.color_space,
                        alpha == bands.end() ? std::nullopt : std::optional(alpha - bands.begin()));
}

std::pair<double, double> resolution_of(const Image& image) {
  const jp2cuda_header header = image.header();
  return {header.pixels_per_metre_x, header.pixels_per_metre_y};
}

template <auto member>
auto header_field(const Image& image) {
  return image.header().*member;
}

}  // namespace

Image::Image(nb::handle source) {
  if (nb::isinstance<nb::str>(source)) {
    path_ = nb::steal(PyUnicode_EncodeFSDefault(source.ptr()));
    if (!path_) throw nb::python_error();
  } else if (PyObject_CheckBuffer(source.ptr()) != 0) {
    if (PyObject_GetBuffer(source.ptr(), &bytes_, PyBUF_SIMPLE) != 0) throw nb::python_error();
  } else {
    links_.push_back(
        std::make_unique<ReaderLink>(nb::borrow(source), nb::cast<bool>(source.attr("may_stall"))));
  }
}

Image::Image(jp2cuda_image* mosaic, const std::vector<std::unique_ptr<Image>>& files) : handle_(mosaic) {
  for (const auto& file : files) {
    std::ranges::move(std::exchange(file->links_, {}), std::back_inserter(links_));
  }
}

jp2cuda_header Image::header() const {
  jp2cuda_header header{sizeof(header)};
  call(jp2cuda_image_header, handle_, &header);
  return header;
}

nb::object Image::take_reader_failure() {
  nb::object failure;
  for (const auto& link : links_) {
    if (link->failure) failure = std::move(link->failure);
  }
  return failure;
}

// Closing waits for a call of the reader that is still running. That may never return, so an I/O thread then
// does the waiting. During shutdown no call returns.
Image::~Image() {
  if (links_.empty()) {
    jp2cuda_image_close(handle_);  // with the GIL, since thousands are closed at a time
    PyBuffer_Release(&bytes_);
    return;
  }
  for (const auto& link : links_) link->closing = true;
  if (std::ranges::all_of(links_, [](const auto& link) { return link->calls == 0; }) &&
      Py_IsInitialized() != 0) {
    ReleaseWithoutGil<jp2cuda_image_close>()(handle_);
    return;
  }
  // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): they cannot be freed here, so there is no way on
  const auto* const links = new auto(std::move(links_));
  if (Py_IsInitialized() == 0) return;
  std::ignore = run_on_io_thread([links, handle = handle_] {
    jp2cuda_image_close(handle);
    with_gil([&] { delete links; });
  });
}

jp2cuda_source Image::describe_source() {
  jp2cuda_source source{sizeof(source)};
  if (path_) {
    source.path = PyBytes_AsString(path_.ptr());
  } else if (has_reader()) {
    ReaderLink& link = *links_.front();
    source.read_at = ReaderLink::read_at;
    source.user = &link;
    source.size = nb::cast<uint64_t>(link.reader.attr("size"));
    source.request_cost = nb::cast<uint64_t>(link.reader.attr("request_cost"));
    source.max_parallel_reads = nb::cast<uint32_t>(link.reader.attr("max_parallel_reads"));
  } else {
    source.data = bytes_.buf ? bytes_.buf : "";
    source.size = uint64_t(bytes_.len);
  }
  return source;
}

// It is counted before it looks at `closing`, so a call that closing does not see never reads.
int64_t ReaderLink::read_at(void* user, uint64_t offset, void* into, size_t length, jp2cuda_error* error) {
  ReaderLink& link = *static_cast<ReaderLink*>(user);
  int64_t count = -1;
  ++link.calls;
  if (!link.closing) with_gil([&] { count = link.read_with_gil(offset, into, length, *error); });
  --link.calls;
  return count;
}

// The bytes are copied, since a file object could keep a view of the library's memory. The message has the
// cause too, since of several threads that fail at once only one gets the exception.
int64_t ReaderLink::read_with_gil(uint64_t offset, void* into, size_t length, jp2cuda_error& error) {
  PyObject* result = PyObject_CallMethod(reader.ptr(), "read_at", "Kn",
                                         static_cast<unsigned long long>(offset), Py_ssize_t(length));
  char* bytes = nullptr;
  Py_ssize_t size = -1;
  if (result && PyBytes_AsStringAndSize(result, &bytes, &size) == 0) {
    size = std::min(size, Py_ssize_t(length));
    std::memcpy(into, bytes, size);
  } else {
    failure = nb::borrow(nb::python_error().value());
    const nb::object cause = nb::steal(PyObject_Repr(nb::object(failure).ptr()));
    const char* text = cause ? PyUnicode_AsUTF8(cause.ptr()) : nullptr;
    PyErr_Clear();
    std::snprintf(error.message, sizeof error.message, "the file object failed: %s", text ? text : "");
  }
  Py_XDECREF(result);
  return size;
}

void raise_for_images(const jp2cuda_error& error, const nb::list& images) {
  // Each failure is taken, since its traceback may lead back to the image, where the collector cannot see.
  nb::object cause;
  for (size_t i = 0; i < images.size(); ++i) {
    nb::object failure = nb::cast<Image&>(images[i]).take_reader_failure();
    if (!failure) continue;
    const bool interrupted = PyErr_GivenExceptionMatches(failure.ptr(), PyExc_Exception) == 0;
    if (interrupted || (!cause && error.index < images.size() && images[i].is(images[error.index]))) {
      cause = failure;
    }
  }
  raise(error, cause);
}

jp2cuda_selection Selection::of_item(const Image& image, const Regions& regions, size_t index) const {
  const std::optional<Region> region = regions.empty() ? std::nullopt : regions.at(index);
  const auto [x, y, width, height] = region.value_or(Region{});
  const auto size = resize.value_or(std::array<uint32_t, 2>());
  const auto exact = box.value_or(std::array<double, 4>());
  return {.struct_size = sizeof(jp2cuda_selection),
          .reduce = reduce,
          .layers = layers,
          .has_region = region.has_value(),
          .x = x,
          .y = y,
          .width = width,
          .height = height,
          .band_count = uint32_t(bands.size()),
          .bands = bands.data(),
          .color = color,
          .color_space = image.colors().space,
          .matrix = image.colors().matrix,
          .range = image.colors().range,
          .resize_width = size[0],
          .resize_height = size[1],
          .has_box = box.has_value(),
          .box_x = exact[0],
          .box_y = exact[1],
          .box_width = exact[2],
          .box_height = exact[3]};
}

void bind_images(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Image>(module, "Image")
      .def_prop_ro("tile_width", header_field<&jp2cuda_header::tile_width>)
      .def_prop_ro("tile_height", header_field<&jp2cuda_header::tile_height>)
      .def_prop_ro("levels", header_field<&jp2cuda_header::levels>)
      .def_prop_ro("layers", header_field<&jp2cuda_header::layers>)
      .def_prop_ro("pictures", header_field<&jp2cuda_header::pictures>)
      .def_prop_ro("color_space", header_field<&jp2cuda_header::color_space>)
      .def_prop_ro("array_colors", colors_of)
      .def_prop_ro("resolution", resolution_of)
      .def_prop_ro("boxes", boxes_of)
      .def_prop_ro("icc_profile", icc_profile_of);
  nb::class_<Selection>(module, "Selection")
      .def(nb::init<uint32_t, uint32_t, std::vector<uint32_t>, jp2cuda_color, decltype(Selection::resize),
                    decltype(Selection::box)>(),
           "reduce"_a, "layers"_a, "bands"_a, "color"_a, "resize"_a.none(), "box"_a.none())
      .def_prop_ro("reads_everything",
                   [](const Selection& own) { return own.reduce == 0 && own.layers == 0; });
  module.def("open_many", open_many, "sources"_a, "ranges"_a, "picture"_a.none(), "decoder"_a.none());
  module.def("shapes", shapes);
  module.def("prepare", prepare);
  module.def("check_size", check_size, "width"_a, "height"_a, "max_pixels"_a, "host_bytes"_a);
  module.def("may_stall", any_may_stall);
  module.def("state_colors", state_colors<false>);
  module.def("state_unknown_colors", state_colors<true>);

  module.attr("COLOR_DEFAULT") = int(JP2CUDA_COLOR_DEFAULT);
  module.attr("COLOR_RAW") = int(JP2CUDA_COLOR_RAW);
  module.attr("COLOR_SRGB") = int(JP2CUDA_COLOR_SRGB);
  module.attr("COLOR_SRGB3") = int(JP2CUDA_COLOR_SRGB3);
  module.attr("SPACE_UNKNOWN") = int(JP2CUDA_SPACE_UNKNOWN);
  module.attr("SPACE_RGB") = int(JP2CUDA_SPACE_RGB);
  module.attr("SPACE_YCBCR") = int(JP2CUDA_SPACE_YCBCR);
  module.attr("MATRIX_AUTO") = int(JP2CUDA_MATRIX_AUTO);
  module.attr("MATRIX_BT601") = int(JP2CUDA_MATRIX_BT601);
  module.attr("MATRIX_BT709") = int(JP2CUDA_MATRIX_BT709);
  module.attr("MATRIX_BT2020") = int(JP2CUDA_MATRIX_BT2020);
  module.attr("RANGE_AUTO") = int(JP2CUDA_RANGE_AUTO);
  module.attr("RANGE_FULL") = int(JP2CUDA_RANGE_FULL);
  module.attr("RANGE_LIMITED") = int(JP2CUDA_RANGE_LIMITED);
}

}  // namespace jp2cuda::python
