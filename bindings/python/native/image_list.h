// The images of one call. The list is made with the GIL, and all of its slow work can be done without.
#pragma once

#include <cstring>
#include <map>
#include <span>

#include "bindings/python/native/image.h"

namespace jp2cuda::python {

class ImageList {
 public:
  struct Shape {
    uint32_t height, width, channels;
    jp2cuda_type type;
    uint32_t depth;

    bool operator==(const Shape&) const = default;
  };

  // Of the images, from the first up to the end.
  struct Run {
    size_t first, end;
  };

  // Sources that are images already are passed through. With `share`, a source that is given again with the
  // same range has the same image, so that its windows share its tiles.
  ImageList(const nb::list& sources, const ByteRanges& ranges, std::optional<uint32_t> picture, bool share)
      : shares_(share), shapes_(sources.size()) {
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

  size_t size() const { return images_.size(); }
  Run all() const { return {0, size()}; }
  const Image& operator[](size_t index) const { return *images_[index]; }
  const Shape& shape(size_t index) const { return shapes_[index]; }

  // From here on, an item that fails by its own fault is noted there, and passed over.
  void skip_into(Skipped& skipped) { skipped_ = &skipped; }
  bool is_skipped(size_t index) const { return skipped_ && skipped_->contains(index); }
  const std::string& why_unopened(size_t index) const { return unopened_.at(images_[index]); }

  // Each of these needs no GIL. Those that can fail are then false.

  bool open(Run run, jp2cuda_decoder* helper) {
    std::vector<size_t> indices;
    std::vector<jp2cuda_source> sources;
    for (const auto& [index, source] : own_in(run)) {
      if (images_[index]->handle() || unopened_.contains(images_[index])) continue;
      indices.push_back(index);
      sources.push_back(source);
    }
    std::vector<jp2cuda_image*> handles(sources.size());
    const jp2cuda_status status =
        jp2cuda_decoder_open_many(helper, sources.data(), handles.size(), handles.data(), &error_);
    for (size_t i = 0; i < indices.size(); ++i) images_[indices[i]]->adopt(handles[i]);
    if (status != JP2CUDA_OK && error_.index < indices.size()) error_.index = indices[error_.index];
    if (!skipped_ || !is_items_own(status)) return status == JP2CUDA_OK;
    // Only the first failure is told, so the others are tried again for theirs.
    for (size_t i = 0; i < indices.size(); ++i) {
      if (handles[i]) continue;
      if (jp2cuda_image_open(&sources[i], &handles[i], &error_) != JP2CUDA_OK) {
        unopened_[images_[indices[i]]] = error_.message;
      }
      images_[indices[i]]->adopt(handles[i]);
    }
    return true;
  }

  bool measure(Run run, const Selection& selection, const Regions& regions) {
    return all_pass(run, selection, regions, [&](size_t i, const jp2cuda_selection& selected) {
      jp2cuda_shape shape{sizeof(shape)};
      const jp2cuda_status status = jp2cuda_image_shape(images_[i]->handle(), &selected, &shape, &error_);
      shapes_[i] = {shape.height, shape.width, shape.channels, shape.type, shape.depth};
      return status;
    });
  }

  // Opens and measures them, and checks the limits. Looking for tiles may call a reader.
  bool prepare(Run run, jp2cuda_decoder* helper, const Selection& selection, const Regions& regions,
               const jp2cuda_limits& limits) {
    const auto check = [&](size_t i, const jp2cuda_selection& selected) {
      return jp2cuda_image_check(images_[i]->handle(), &selected, &limits, &error_);
    };
    return open(run, helper) && measure(run, selection, regions) && all_pass(run, selection, regions, check);
  }

  // Of the images that it has opened.
  void add_warnings(Run run, Notes& notes) const {
    for (const Own& own : own_in(run)) {
      for (uint32_t i = 0; const char* warning = jp2cuda_image_warning(images_[own.index]->handle(), i);
           ++i) {
        notes.emplace_back(own.index, warning, false);
      }
    }
  }

  Notes warnings() const {
    Notes notes;
    add_warnings(all(), notes);
    return notes;
  }

  // Those that it opens.
  void make_temporary() {
    for (const Own& own : own_) images_[own.index]->make_temporary();
  }

  // Of the items up to the run's end, which jobs now have. A later item may share an image.
  void close_temporary(Run run) {
    if (shares_ && run.end < size()) return;
    for (size_t i = shares_ ? 0 : run.first; i < run.end; ++i) images_[i]->close_if_temporary();
  }

  const jp2cuda_error& error() const { return error_; }

  // These need the GIL.

  [[noreturn]] void raise_failure() const { raise_for_images(error_, objects_); }
  const nb::list& objects() const { return objects_; }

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
  // An image that it opens.
  struct Own {
    size_t index;
    jp2cuda_source source;
  };

  std::span<const Own> own_in(Run run) const {
    return {std::ranges::lower_bound(own_, run.first, {}, &Own::index),
            std::ranges::lower_bound(own_, run.end, {}, &Own::index)};
  }

  nb::object add_unopened(nb::handle source, std::optional<ByteRanges::value_type> range,
                          std::optional<uint32_t> picture) {
    auto image = std::make_unique<Image>(source);
    jp2cuda_source& description = own_.emplace_back(Own{size(), image->describe_source()}).source;
    if (description.path && std::strlen(description.path) != image->path_size()) {
      raise({JP2CUDA_BAD_REQUEST, 0, images_.size(),
             "a path cannot hold a null character; a file's contents must be bytes"});
    }
    if (range) std::tie(description.offset, description.size) = *range;
    description.has_picture = picture.has_value();
    description.picture = picture.value_or(0);
    return nb::cast(image.release(), nb::rv_policy::take_ownership);
  }

  template <class Test>
  bool all_pass(Run run, const Selection& selection, const Regions& regions, const Test& test) {
    for (size_t i = run.first; i < run.end; ++i) {
      if (is_skipped(i) || test(i, selection.of_item(*images_[i], regions, i)) == JP2CUDA_OK) continue;
      error_.index = i;
      if (!skipped_ || !is_items_own(error_.status)) return false;
      skipped_->emplace(i, images_[i]->handle() ? error_.message : why_unopened(i));
    }
    return true;
  }

  const bool shares_;
  nb::list objects_;
  std::vector<Image*> images_;
  std::vector<Own> own_;
  std::vector<Shape> shapes_;
  Skipped* skipped_ = nullptr;
  std::map<const Image*, std::string> unopened_;  // and why
  jp2cuda_error error_{};
};

}  // namespace jp2cuda::python
