// An event cannot be passed on while the element flushes or stops. GStreamer would tell upstream of that as a
// failure, and upstream would post an error.
#pragma once

#include "gst/common/handles.h"

namespace jp2cuda::gst {

// Wraps the sink pad's event function, so that upstream is told of a flush instead. The element's other pad
// is named "src".
inline void report_flushes_to_events(GstPad* sink) {
  const auto handle = [](GstPad* pad, GstObject* element, GstEvent* event) {
    const bool is_caps = GST_EVENT_TYPE(event) == GST_EVENT_CAPS;
    if (reinterpret_cast<GstPadEventFunction>(pad->eventdata)(pad, element, event)) return GST_FLOW_OK;
    const Owned<GstPad> source(gst_element_get_static_pad(GST_ELEMENT(element), "src"));
    if (GST_PAD_IS_FLUSHING(pad) || GST_PAD_IS_FLUSHING(source.get())) return GST_FLOW_FLUSHING;
    return is_caps ? GST_FLOW_NOT_NEGOTIATED : GST_FLOW_ERROR;
  };
  gst_pad_set_event_full_function_full(sink, handle, reinterpret_cast<gpointer>(GST_PAD_EVENTFUNC(sink)),
                                       nullptr);
}

}  // namespace jp2cuda::gst
