// The images of one call. The list is made with the GIL, and all of its slow work can be done without.
#pragma once

#include <cstring>
#include <map>
#include <tuple>

#include "bindings/python/native/image.h"

namespace jp2cuda::python {

class ImageList {
 public:
  using Shape = std::array<uint32_t, 5>;  // height, width, channels, type and depth

  // Sources that are images already are passed through. With `share`, a source that is given again with the
  // same range has the same image, so that its windows share its tiles.
  ImageList(const nb::list& sources, const ByteRanges& ranges, std::optional<uint32_t> picture, bool share) {
    std::map<std::tuple<PyObject*, uint64_t, uint64_t>, size_t> firsts;
    for (size_t i = 0; i < sources.size(); ++i) {
      nb::object image = sources[i];
      if (!nb::isinstance<Image>(image)) {
        const auto range = ranges.empty() ? std::nullopt : std::optional(ranges.at(i));
        const auto [offset, size] = range.value_or(ByteRanges::value_type());
        const size_t first = share ? firsts.try_emplace({image.ptr(), offset, size}, i).first->second : i;
        image = first < i ? nb::object(objects_[first]) : add_unopened(image, range, picture);
      }
      images_.push_back(nb::inst_ptr<Image>(image));
      objects_.append(image);
    }
  }

  // Each of these needs no GIL, and is false if it fails.

  bool open(jp2cuda_decoder* helper) {
    std::vector<jp2cuda_image*> handles(fresh_.size());
    const jp2cuda_status status =
        jp2cuda_decoder_open_many(helper, descriptions_.data(), handles.size(), handles.data(), &error_);
    for (size_t i = 0; i < fresh_.size(); ++i) images_[fresh_[i]]->adopt(handles[i]);
    if (status != JP2CUDA_OK && error_.index < fresh_.size()) error_.index = fresh_[error_.index];
    return status == JP2CUDA_OK;
  }

  bool measure(const Selection& selection, const Regions& regions) {
    return all_pass(selection, regions, [&](const jp2cuda_image* image, const jp2cuda_selection& selected) {
      jp2cuda_shape shape{sizeof(shape)};
      const jp2cuda_status status = jp2cuda_image_shape(image, &selected, &shape, &error_);
      shapes_.push_back({shape.height, shape.width, shape.channels, uint32_t(shape.type), shape.depth});
      return status;
    });
  }

  // Opens and measures them, and checks the limits. Looking for tiles may call a reader.
  bool prepare(jp2cuda_decoder* helper, const Selection& selection, const Regions& regions,
               const jp2cuda_limits& limits) {
    const auto check = [&](const jp2cuda_image* image, const jp2cuda_selection& selected) {
      return jp2cuda_image_check(image, &selected, &limits, &error_);
    };
    return open(helper) && measure(selection, regions) && all_pass(selection, regions, check);
  }

  [[noreturn]] void raise_failure() const { raise_for_images(error_, objects_); }
  const jp2cuda_error& error() const { return error_; }
  const nb::list& objects() const { return objects_; }
  const std::vector<Image*>& images() const { return images_; }
  const Shape& shape(size_t index) const { return shapes_[index]; }

  // Of the images that it opened, as (index, text, False).
  nb::list warnings() const {
    nb::list all;
    for (const size_t index : fresh_) {
      for (uint32_t i = 0; const char* warning = jp2cuda_image_warning(images_[index]->handle(), i); ++i) {
        all.append(nb::make_tuple(index, warning, false));
      }
    }
    return all;
  }

  // Equal neighbours share a tuple.
  nb::list shapes() const {
    nb::list all;
    nb::object shape;
    for (size_t i = 0; i < shapes_.size(); ++i) {
      const auto [height, width, channels, type, depth] = shapes_[i];
      if (i == 0 || shapes_[i] != shapes_[i - 1]) {
        shape = nb::make_tuple(height, width, channels, type, depth);
      }
      all.append(shape);
    }
    return all;
  }

 private:
  nb::object add_unopened(nb::handle source, std::optional<ByteRanges::value_type> range,
                          std::optional<uint32_t> picture) {
    auto image = std::make_unique<Image>(source);
    jp2cuda_source& description = descriptions_.emplace_back(image->describe_source());
    if (description.path && std::strlen(description.path) != image->path_size()) {
      raise({JP2CUDA_BAD_REQUEST, 0, images_.size(),
             "a path cannot hold a null character; a file's contents must be bytes"});
    }
    if (range) std::tie(description.offset, description.size) = *range;
    description.has_picture = picture.has_value();
    description.picture = picture.value_or(0);
    fresh_.push_back(images_.size());
    return nb::cast(image.release(), nb::rv_policy::take_ownership);
  }

  template <class Test>
  bool all_pass(const Selection& selection, const Regions& regions, const Test& test) {
    for (size_t i = 0; i < images_.size(); ++i) {
      if (test(images_[i]->handle(), selection.of_item(*images_[i], regions, i)) != JP2CUDA_OK) {
        error_.index = i;
        return false;
      }
    }
    return true;
  }

  nb::list objects_;
  std::vector<Image*> images_;
  std::vector<size_t> fresh_;  // the indices of those that it opens
  std::vector<jp2cuda_source> descriptions_;
  std::vector<Shape> shapes_;
  jp2cuda_error error_{};
};

}  // namespace jp2cuda::python
