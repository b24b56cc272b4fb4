// The jp2cudadec element.
#pragma once

#include "gst/common/handles.h"

namespace jp2cuda::gst {

GType element_type();

}  // namespace jp2cuda::gst
