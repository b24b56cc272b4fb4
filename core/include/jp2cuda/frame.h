// A frame that is put together from one image, from two fields or from stripes.
#pragma once

#include <cstdint>
#include <vector>

#include "jp2cuda/decoder.h"

namespace jp2cuda {

// Which pixels of each image a selection takes, and where they go in the frame.
class JP2CUDA_API FramePlan {
 public:
  enum class Parts {
    stripes,  // from the top, each with its origin where the last ends; a plain frame is a single stripe
    fields,   // the top and the bottom one; a region starts on a row of the top one
  };

  // How a region's edges move when levels are dropped.
  enum class Rounding {
    as_image,   // as in Image::extent; of two fields, a region takes as many rows of each
    keep_size,  // the size depends on the region's size and not on its place, so that it stays during a pan
  };

  // The selection is of the whole frame. Code::bad_request if the images do not fit together, or if the
  // selection leaves no pixel.
  static Result<FramePlan> of(std::vector<Image> images, Parts parts, const Selection& selection = {},
                              Rounding rounding = Rounding::as_image) noexcept;

  const std::vector<Image>& images() const noexcept { return images_; }

  // Of the whole frame. plane_sizes() of the extent gives the destination's planes.
  Size size() const noexcept;
  Result<Extent> extent() const noexcept;

  // Image::check_tiles, for what is selected of each image.
  Status check_tiles() const noexcept;

  // The requests that together fill `frame`: one for a plain frame, and at most two for each image. Planes
  // that are left out or null stay so, which serves for Decoder::depth_limit.
  Result<std::vector<Request>> requests(const Destination& frame) const noexcept;

 private:
  // Half-open, on an image's reference grid with the levels dropped.
  struct Span {
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
    std::uint32_t size() const { return end - begin; }
  };

  FramePlan(std::vector<Image> images, Parts parts, const Selection& selection, Rounding rounding);

  Span select(std::uint64_t origin, std::uint64_t size, std::uint64_t start, std::uint64_t length) const;
  Span rows_of(std::size_t part) const;
  Selection selection_of(std::size_t part, Span rows) const;
  Request request(std::size_t part, Span rows, const Destination& frame, bool luma_only) const;

  std::vector<Image> images_;
  bool woven_;
  Rounding rounding_;
  Selection selection_;
  Span columns_;
  Span rows_[2];  // of each field; or of all the stripes, and none
};

}  // namespace jp2cuda
