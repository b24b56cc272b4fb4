// How the parser and the source hand the decoder a picture as it was cut from the input, with all its boxes.
// So the decoder loses nothing behind the parser, whichever form was agreed on, and frames and indexes
// nothing twice.
#pragma once

#include "gst/input/picture.h"

namespace jp2cuda::gst {

// Ends a buffer with `body`, which is some of the picture's bytes, and is not copied.
void append_original(GstBuffer* buffer, const Coded& coded, Bytes body);

// That picture, if the buffer is still as it was then; otherwise null.
const Coded* original_of(GstBuffer* buffer);

}  // namespace jp2cuda::gst
