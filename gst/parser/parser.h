// The jp2cudaparse element.
#pragma once

#include "gst/common/handles.h"

namespace jp2cuda::gst {

GType parser_type();

}  // namespace jp2cuda::gst
