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

struct FrameLayout {
  static Result<FrameLayout> of(const CodedPicture& picture, const Settings& settings,
                                const ColorManager& colors);

  Content content;
  FramePlan plan;
  bool reduce_clamped;  // more levels were to be dropped than the picture has
  bool time_stages;
};

}  // namespace jp2cuda::gst
