// The colorimetry of the source pad's caps, and the conversion that makes it true.
#pragma once

#include <functional>

#include "gst/input/stream_color.h"

namespace jp2cuda::gst {

struct OutputColor {
  std::string name;  // as the caps give it
  PictureLayout layout;
  ColorRequest request;
  int changes = 0;  // how many of transfer and primaries are not the plan's
};

// Fails, with the cause, if the library cannot do that.
using ConversionCheck = std::function<Status(const ColorRequest&)>;

// The plan's colorimetry if `accepted` has it, and otherwise the first of those that change it
// least. `accepted` is what downstream takes in this format. A failure names what cannot be converted.
Result<OutputColor> choose_color(const ColorPlan& source, PixelFormat format, const GstCaps* accepted,
                                 const ConversionCheck& check);

}  // namespace jp2cuda::gst
