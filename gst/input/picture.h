// The input for one output frame.
#pragma once

#include <vector>

#include "gst/input/input_hints.h"
#include "jp2cuda/jp2cuda.h"

namespace jp2cuda::gst {

// A JP2 file, a jp2c box or a bare codestream, as it was cut from the input.
struct Coded {
  Bytes bytes;
  std::shared_ptr<const void> owner;
  Result<Image> image;
  bool is_flagged = false;  // as CORRUPTED, by upstream
};

struct CodedPicture {
  enum class Kind { frame, fields, stripes };

  const Image& image(std::size_t index) const { return *parts[index].image; }

  std::size_t byte_count() const {
    std::size_t count = 0;
    for (const Coded& part : parts) count += part.bytes.size();
    return count;
  }

  // At full size, with all its fields or stripes.
  std::uint32_t height() const {
    std::uint32_t rows = 0;
    for (const Coded& part : parts) rows += part.image->header().size.height;
    return rows;
  }

  Kind kind = Kind::frame;
  std::vector<Coded> parts;  // fields in the order of time, stripes from the top
  Status status;             // if it is ok, so is each part's image
  std::shared_ptr<const InputHints> hints;
};

struct StampedPicture {
  std::shared_ptr<const CodedPicture> picture;
  Owned<GstBuffer> stamp;  // an empty buffer with the picture's time, flags and metadata
  bool junk = false;       // it takes no place in time
};

}  // namespace jp2cuda::gst
