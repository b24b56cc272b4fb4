// System-memory frames that the GPU can fill directly, and that go downstream with no further copy.
#pragma once

#include "gst/negotiation/output_caps.h"
#include "jp2cuda/decoder.h"

namespace jp2cuda::gst {

// It has GStreamer's default strides, and zeros for padding, and may outlive the decoder. Null if there is no
// memory.
Owned<GstBuffer> new_host_frame(Decoder& decoder, const OutputCaps& output);

// A pool of such frames. No buffer may be acquired once the decoder is gone.
Owned<GstBufferPool> new_host_pool(Decoder& decoder, const OutputCaps& output);

}  // namespace jp2cuda::gst
