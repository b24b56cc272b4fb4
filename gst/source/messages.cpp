#include "gst/source/messages.h"

#include "core/media/reader.h"

namespace jp2cuda::gst {

void post_warning(GstElement* element, const std::string& text) {
  GST_ELEMENT_WARNING(element, STREAM, DEMUX, ("%s", printable(text).c_str()), (nullptr));
}

void post_current_failure(GstElement* element) {
  const Status failure = current_failure();
  const std::string text = printable(failure.message);
  if (failure.code == Code::bad_request) {
    GST_ELEMENT_ERROR(element, RESOURCE, OPEN_READ, ("%s", text.c_str()), (nullptr));
  } else {
    GST_ELEMENT_ERROR(element, STREAM, DEMUX, ("%s", text.c_str()), (nullptr));
  }
}

}  // namespace jp2cuda::gst
