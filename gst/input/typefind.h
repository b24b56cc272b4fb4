// Recognises the kinds of JPEG 2000 that GStreamer's own typefinders do not.
#pragma once

#include "gst/common/handles.h"

namespace jp2cuda::gst {

bool register_typefinder(GstPlugin* plugin);

}  // namespace jp2cuda::gst
