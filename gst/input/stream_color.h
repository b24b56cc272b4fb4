// Colour in the words of caps, and in the library's.
#pragma once

#include "gst/input/picture.h"

namespace jp2cuda::gst {

// A part that the other side has no name for is unspecified, or unknown.
Colorimetry from_gstreamer(const GstVideoColorimetry& label);
void set_label(const Colorimetry& colorimetry, GstVideoColorimetry& label);

// What upstream's caps say of a picture's colours.
StreamColor stream_color(const CodedPicture& picture);

}  // namespace jp2cuda::gst
