// A pool of system-memory frames that the GPU can fill directly, and that go downstream with no further copy.
#pragma once

#include "gst/handles.h"
#include "jp2cuda/decoder.h"

namespace jp2cuda::gst {

// Frames have GStreamer's default strides. Their memory may outlive the decoder, but no buffer may be
// acquired once that is gone.
Owned<GstBufferPool> new_host_pool(Decoder& decoder, const GstVideoInfo& info);

}  // namespace jp2cuda::gst
