// Sends an element everything that its neighbours and an application may, whatever state it is in.
#pragma once

#include <thread>

#include "tests/support/pipeline.h"

namespace jp2cuda::testing {

inline std::vector<GstQuery*> every_query() {
  GstCaps* caps = gst_caps_new_empty_simple("image/x-jpc");
  std::vector queries{gst_query_new_allocation(caps, TRUE),
                      gst_query_new_drain(),
                      gst_query_new_accept_caps(caps),
                      gst_query_new_caps(nullptr),
                      gst_query_new_context("gst.cuda.context"),
                      gst_query_new_position(GST_FORMAT_TIME),
                      gst_query_new_duration(GST_FORMAT_TIME),
                      gst_query_new_convert(GST_FORMAT_BYTES, 1, GST_FORMAT_TIME),
                      gst_query_new_seeking(GST_FORMAT_TIME),
                      gst_query_new_segment(GST_FORMAT_TIME),
                      gst_query_new_latency(),
                      gst_query_new_scheduling(),
                      gst_query_new_buffering(GST_FORMAT_TIME),
                      gst_query_new_formats(),
                      gst_query_new_bitrate(),
                      gst_query_new_uri()};
  gst_caps_unref(caps);
  return queries;
}

inline std::vector<GstEvent*> every_upstream_event() {
  return {gst_event_new_seek(1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, GST_SEEK_TYPE_SET, 0,
                             GST_SEEK_TYPE_NONE, -1),
          gst_event_new_reconfigure(), gst_event_new_latency(0),
          gst_event_new_qos(GST_QOS_TYPE_OVERFLOW, 1, 0, 0)};
}

inline std::vector<GstEvent*> every_downstream_event() {
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  GstCaps* caps = gst_caps_new_empty_simple("image/x-jpc");
  std::vector events{gst_event_new_flush_start(),
                     gst_event_new_flush_stop(TRUE),
                     gst_event_new_stream_start("prod"),
                     gst_event_new_caps(caps),
                     gst_event_new_segment(&segment),
                     gst_event_new_tag(gst_tag_list_new_empty()),
                     gst_event_new_gap(0, 1),
                     gst_event_new_segment_done(GST_FORMAT_TIME, 0),
                     gst_event_new_eos()};
  gst_caps_unref(caps);
  return events;
}

inline void for_each_pad(GstElement* element, std::function<void(GstPad*)> function) {
  const auto call = [](GstElement*, GstPad* pad, gpointer user) -> gboolean {
    (*static_cast<decltype(function)*>(user))(pad);
    return TRUE;
  };
  gst_element_foreach_pad(element, call, &function);
}

// Every property, and every query to each pad.
inline void question(GstElement* element) {
  guint count = 0;
  GParamSpec** specs = g_object_class_list_properties(G_OBJECT_GET_CLASS(element), &count);
  for (const GParamSpec* spec : std::span(specs, count)) {
    GValue value = G_VALUE_INIT;
    g_object_get_property(G_OBJECT(element), spec->name, &value);
    g_value_unset(&value);
  }
  g_free(static_cast<void*>(specs));
  for_each_pad(element, [](GstPad* pad) {
    for (GstQuery* query : every_query()) {
      if (GST_PAD_IS_SINK(pad) ? GST_QUERY_IS_DOWNSTREAM(query) : GST_QUERY_IS_UPSTREAM(query)) {
        gst_pad_query(pad, query);
      }
      gst_query_unref(query);
    }
  });
}

// Every event that may enter each pad in this direction, and any `picture` within the segment.
inline void send_events(GstElement* element, GstPadDirection direction, const Data& picture = {}) {
  for_each_pad(element, [&](GstPad* pad) {
    if (GST_PAD_DIRECTION(pad) != direction) return;
    for (GstEvent* event : GST_PAD_IS_SINK(pad) ? every_downstream_event() : every_upstream_event()) {
      const bool opens_segment = GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT;
      gst_pad_send_event(pad, event);
      if (opens_segment && !picture.empty()) {
        gst_pad_chain(pad, gst_buffer_new_memdup(picture.data(), picture.size()));
      }
    }
  });
}

// Starts and stops the pipeline, while another thread sends its element queries and upstream events.
inline void prod_while_restarting(Pipeline& pipeline, const std::string& name, int restarts) {
  GstElement* element = pipeline.element(name);
  const std::jthread prodder([element](const std::stop_token& stop) {
    for (u32 round = 0; !stop.stop_requested(); ++round) {
      question(element);
      if (round % 4 == 0) send_events(element, GST_PAD_SRC);
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
  });
  for (int i = 0; i < restarts; ++i) {
    pipeline.set_state(GST_STATE_PLAYING);
    std::this_thread::sleep_for(std::chrono::microseconds(i % 8 * 500));
    pipeline.set_state(i % 3 == 0 ? GST_STATE_NULL : GST_STATE_READY);
  }
  pipeline.set_state(GST_STATE_NULL);
}

}  // namespace jp2cuda::testing
