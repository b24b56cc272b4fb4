// Opens pictures on an I/O thread, for the functions that choose their regions by their sizes.
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings/python/native/background.h"
#include "bindings/python/native/decoder.h"
#include "bindings/python/native/image_list.h"

namespace jp2cuda::python {
namespace {

struct Opening {
  Opening(const nb::list& sources, nb::object helper, bool skip_bad)
      : decoder(std::move(helper)), images(sources, {}, std::nullopt, true) {
    if (skip_bad) images.skip_into(skipped);
    images.make_temporary();
  }

  jp2cuda_status run() noexcept {
    return guarded(error, [&] {
      if (!images.open(images.all(), handle)) error = images.error();
      return error.status;
    });
  }

  const nb::object decoder;
  jp2cuda_decoder* const handle = nb::cast<Decoder&>(decoder).handle();
  Skipped skipped;
  ImageList images;
  jp2cuda_error error{};
};

class Sizes {
 public:
  Sizes(const nb::list& sources, nb::object decoder, bool skip_bad)
      : opening_(std::in_place, sources, std::move(decoder), skip_bad) {
    opening_.start([](Opening& opening) { return opening.run(); });
  }

  // Returns the images, which serve one Stack, the width and height of each, and their warnings. With
  // `skip_bad`, one that fails to open has the cause in place of its size.
  nb::tuple wait() const {
    opening_.require_own_process();
    const ImageList& images = opening_->images;
    const auto attempt = [&](int32_t timeout_ms) { return opening_.wait(timeout_ms); };
    if ((opening_.is_running() ? interruptibly(attempt) : attempt(0)) != JP2CUDA_OK) {
      raise_for_images(opening_->error, images.objects());
    }
    nb::list sizes;
    for (size_t i = 0; i < images.size(); ++i) {
      if (images[i].handle()) {
        const jp2cuda_header header = images[i].header();
        sizes.append(nb::make_tuple(header.width, header.height));
      } else {
        sizes.append(images.why_unopened(i));
      }
    }
    return nb::make_tuple(images.objects(), sizes, images.warnings());
  }

 private:
  Background<Opening> opening_;
};

}  // namespace

void bind_sizes(nb::module_& module) {
  nb::class_<Sizes>(module, "Sizes")
      .def(nb::init<const nb::list&, nb::object, bool>())
      .def("wait", &Sizes::wait);
}

}  // namespace jp2cuda::python
