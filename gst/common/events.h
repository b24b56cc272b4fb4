// For the elements that carry out seeks themselves.
#pragma once

#include "gst/common/handles.h"

namespace jp2cuda::gst {

// What a seek event asks for.
struct Seek {
  explicit Seek(GstEvent* event) {
    gst_event_parse_seek(event, &rate, &format, &flags, &start_type, &start, &stop_type, &stop);
  }

  // False if the segment cannot be moved there.
  bool apply_to(GstSegment& segment) const {
    return gst_segment_do_seek(&segment, rate, format, flags, start_type, start, stop_type, stop, nullptr);
  }

  gdouble rate = 0;
  GstFormat format{};
  GstSeekFlags flags{};
  GstSeekType start_type{};
  GstSeekType stop_type{};
  gint64 start = 0;
  gint64 stop = 0;
};

// The events that follow from a seek have its sequence number.
inline GstEvent* numbered(GstEvent* event, guint32 seqnum) {
  gst_event_set_seqnum(event, seqnum);
  return event;
}

}  // namespace jp2cuda::gst
