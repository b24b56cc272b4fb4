#include "gst/source/messages.h"

#include "core/base/error.h"

namespace jp2cuda::gst {

std::string displayable(const std::string& text) {
  const Owned<gchar> valid(g_utf8_make_valid(text.data(), gssize(text.size())));
  std::string shown;
  for (const gchar* at = valid.get(); *at; at = g_utf8_next_char(at)) {
    shown += g_unichar_iscntrl(g_utf8_get_char(at)) ? "?" : std::string(at, g_utf8_next_char(at) - at);
  }
  return shown;
}

void post_warning(GstElement* element, const std::string& text) {
  GST_ELEMENT_WARNING(element, STREAM, DEMUX, ("%s", displayable(text).c_str()), (nullptr));
}

void post_current_failure(GstElement* element) {
  const Status failure = current_failure();
  const std::string text = displayable(failure.message);
  if (failure.code == Code::bad_request) {
    GST_ELEMENT_ERROR(element, RESOURCE, OPEN_READ, ("%s", text.c_str()), (nullptr));
  } else {
    GST_ELEMENT_ERROR(element, STREAM, DEMUX, ("%s", text.c_str()), (nullptr));
  }
}

}  // namespace jp2cuda::gst
