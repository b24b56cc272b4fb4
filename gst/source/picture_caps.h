// Tells the decoder all that a container says of the picture.
#pragma once

#include "core/media/stream_info.h"
#include "gst/common/handles.h"

namespace jp2cuda::gst {

Owned<GstCaps> picture_caps(const media::StreamInfo& format, bool both_eyes);

}  // namespace jp2cuda::gst
