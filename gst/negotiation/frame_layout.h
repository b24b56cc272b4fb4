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

// What a layout was made from.
struct LayoutKey {
  std::uint64_t settings_version = 0;
  std::vector<std::uint8_t> boxes;
  std::vector<std::uint8_t> main_header;
};

struct FrameLayout {
  static Result<std::shared_ptr<const FrameLayout>> of(const CodedPicture& picture, const Settings& settings,
                                                       const ColorManager& colors);

  // Whether another picture would get this very layout, and the same colour transform.
  bool serves(const CodedPicture& picture, const Settings& settings) const;

  Content content;
  std::optional<FramePlan> plan;  // of fields or stripes; it holds their images
  Selection selection;            // of a single image
  bool reduce_clamped = false;    // more levels were to be dropped than the picture has
  std::optional<LayoutKey> key;   // empty unless it can serve other pictures
};

}  // namespace jp2cuda::gst
