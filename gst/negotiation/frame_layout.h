// What a picture and the properties come to: the frame's content, and where each image goes in it.
#pragma once

#include "gst/input/picture.h"
#include "gst/negotiation/settings.h"

namespace jp2cuda::gst {

// All that negotiation depends on. While it stays the same, so do the caps.
struct Content {
  Size size;
  ColorPlan color;
  std::vector<Channel> channels;
  bool interlaced = false;
  double pixel_aspect = 0;
  std::shared_ptr<const InputHints> hints;

  bool operator==(const Content&) const = default;
};

class FrameLayout {
 public:
  static Result<FrameLayout> of(const Picture& picture, const Settings& settings, const ColorManager& colors);

  const Content& content() const { return content_; }

  // More levels were to be dropped than the picture has.
  bool reduce_clamped() const { return reduce_clamped_; }

  // The requests that fill a frame. `frame` is the destination for the whole of it.
  std::vector<Request> requests(const Destination& frame) const;

 private:
  // Half-open, on an image's reference grid with the levels dropped.
  struct Span {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    std::uint32_t size() const { return std::uint32_t(end - begin); }
  };

  // An image's rows go to every `row_step`th row of the frame, from `first_row` on.
  struct Part {
    Image image;
    Span rows;
    std::uint32_t first_row;
    std::uint32_t row_step;
  };

  Span select(std::uint64_t origin, std::uint64_t size, std::uint64_t start, std::uint64_t length) const;
  void place_frame(const Picture& picture, const Rect& region);
  void place_fields(const Picture& picture, const Rect& region);
  Request request(const Part& part, Span rows, const Destination& frame, bool luma_only) const;

  Content content_;
  Selection selection_;
  bool time_stages_ = false;
  bool reduce_clamped_ = false;
  Span columns_;
  std::vector<Part> parts_;
};

}  // namespace jp2cuda::gst
