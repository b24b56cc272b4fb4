// A large still of which little is wanted is not pushed to us whole. Its ranges are pulled as they are
// needed.
#pragma once

#include "gst/input/picture.h"

namespace jp2cuda::gst {

// If upstream has such a picture, the pad is active in pull mode afterwards. Otherwise it gives null, and
// leaves the pad as it was.
std::shared_ptr<const CodedPicture> pull_still(GstPad* sink, const Selection& selection);

}  // namespace jp2cuda::gst
