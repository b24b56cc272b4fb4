// Errors and warnings whose text may quote a package's files.
#pragma once

#include <string>

#include "gst/common/handles.h"

namespace jp2cuda::gst {

void post_warning(GstElement* element, const std::string& text);

// Only inside a catch block.
void post_current_failure(GstElement* element);

}  // namespace jp2cuda::gst
