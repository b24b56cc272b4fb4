// An open image, with the Python object that its bytes come from.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "bindings/python/native/support.h"

namespace jp2cuda::python {

// What a DICOM dataset or a TIFF says of a picture's samples.
struct StatedColors {
  jp2cuda_color_space space = JP2CUDA_SPACE_UNKNOWN;
  jp2cuda_matrix matrix = JP2CUDA_MATRIX_AUTO;
  jp2cuda_range range = JP2CUDA_RANGE_AUTO;
};

// A jp2cuda._readers.Reader, which the library calls from any thread.
struct ReaderLink {
  static int64_t read_at(void* user, uint64_t offset, void* into, size_t length, jp2cuda_error* error);
  int64_t read_with_gil(uint64_t offset, void* into, size_t length, jp2cuda_error& error);

  nb::object reader;
  bool may_stall = false;
  nb::object failure;  // what it raised last
  std::atomic<uint32_t> calls = 0;
  std::atomic<bool> closing = false;
};

class Image {
 public:
  // `source` is a path as str, an object with the buffer protocol, or a jp2cuda._readers.Reader.
  explicit Image(nb::handle source);
  // A mosaic. It takes over the readers of its files.
  Image(jp2cuda_image* mosaic, const std::vector<std::unique_ptr<Image>>& files);
  Image(const Image&) = delete;
  Image& operator=(const Image&) = delete;
  ~Image();

  // How the library is to open it, and the handle that results.
  jp2cuda_source describe_source();
  void adopt(jp2cuda_image* handle) { jp2cuda_image_close(std::exchange(handle_, handle)); }
  const jp2cuda_image* handle() const { return handle_; }
  jp2cuda_header header() const;

  // One that no caller holds is closed as soon as a job has it, and its memory then ends with that job's. A
  // reader's image is closed with the reader.
  void make_temporary() { is_temporary_ = !has_reader(); }
  void close_if_temporary() {
    if (is_temporary_) adopt(nullptr);
  }

  const StatedColors& colors() const { return colors_; }
  void state_colors(const StatedColors& colors) { colors_ = colors; }

  size_t path_size() const { return nb::len(path_); }
  nb::object take_reader_failure();
  bool has_reader() const { return !links_.empty(); }
  bool may_stall() const {
    return std::ranges::any_of(links_, [](const auto& link) { return link->may_stall; });
  }

 private:
  jp2cuda_image* handle_ = nullptr;
  bool is_temporary_ = false;
  StatedColors colors_;
  nb::object path_;  // as bytes
  Py_buffer bytes_{};
  std::vector<std::unique_ptr<ReaderLink>> links_;
};

// Raises the failure of one of the images, from what its reader raised.
[[noreturn]] void raise_for_images(const jp2cuda_error& error, const nb::list& images);

using Region = std::array<uint32_t, 4>;              // x, y, width, height
using Regions = std::vector<std::optional<Region>>;  // one for each image, or none at all

inline bool has_any(const Regions& regions) {
  return std::ranges::any_of(regions, [](const auto& region) { return region.has_value(); });
}

// What the user should be told of items: the index, the text, and whether it is damage.
using Notes = std::vector<std::tuple<size_t, std::string, bool>>;

// The items that have failed and are left out, and why.
using Skipped = std::map<size_t, std::string>;

// Whether the others of a call may go on without an item that has failed so.
inline bool is_items_own(jp2cuda_status status) {
  return status != JP2CUDA_NO_DEVICE && status != JP2CUDA_DEVICE_FAILED && status != JP2CUDA_CANCELLED &&
         status != JP2CUDA_TRY_LATER && status != JP2CUDA_FORKED;
}

// The offset and the size for each source, or none at all.
using ByteRanges = std::vector<std::pair<uint64_t, uint64_t>>;

// Where an item lies in its destination: the offset, and the strides of row, column and channel, in bytes.
using Place = std::array<int64_t, 4>;

// The offset and the row stride to copy to, those to copy from, the bytes of a row, and the rows.
using RowCopy = std::array<size_t, 6>;

// What the items of one call have in common.
struct Selection {
  uint32_t reduce;
  uint32_t layers;
  std::vector<uint32_t> bands;
  jp2cuda_color color;
  std::optional<std::array<uint32_t, 2>> resize;
  std::optional<std::array<double, 4>> box;

  jp2cuda_selection of_item(const Image& image, const Regions& regions, size_t index) const;
};

}  // namespace jp2cuda::python
