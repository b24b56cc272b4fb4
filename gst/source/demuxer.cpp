// jp2cudademux is how playbin plays a playlist or a track file:
//
//     gst-play-1.0 film/cpl.xml
//
// A playlist's essence is in other files, so it asks upstream only for the URI, and then reads as jp2cudasrc
// does.
#include <thread>

#include "gst/common/features.h"
#include "gst/source/base.h"

namespace jp2cuda::gst {
namespace {

using GstJp2CudaDemux = GstJp2CudaPackageBase;
using GstJp2CudaDemuxClass = GstJp2CudaPackageBaseClass;

G_DEFINE_TYPE(GstJp2CudaDemux, package_demuxer, package_base_get_type())

// Null unless upstream reads a local file.
Owned<gchar> upstream_file(GstPad* sink) {
  const Owned<GstQuery> query(gst_query_new_uri());
  gchar* uri = nullptr;
  if (gst_pad_peer_query(sink, query.get())) gst_query_parse_uri(query.get(), &uri);
  const Owned<gchar> owned(uri);
  return Owned<gchar>(uri ? g_filename_from_uri(uri, nullptr, nullptr) : nullptr);
}

bool is_any_bin_changing_state(GstElement* element) {
  const Owned<GstElement> bin(GST_ELEMENT(gst_element_get_parent(element)));
  if (!bin) return false;
  if (!GST_STATE_TRYLOCK(bin.get())) return true;
  GST_STATE_UNLOCK(bin.get());
  return is_any_bin_changing_state(bin.get());
}

// It is the sink pad's task, since autopluggers expect a demuxer's pads to come from a streaming thread.
// The playbin3 of GStreamer 1.22 starts its source before its decodebin3, and hangs if a buffer comes in
// between. So the task comes here again until the state change is over.
void open_upstream_file(gpointer pad) {
  GstPad* sink = GST_PAD(pad);
  GstElement* element = GST_PAD_PARENT(sink);
  if (is_any_bin_changing_state(element)) return std::this_thread::sleep_for(std::chrono::milliseconds(1));
  gst_pad_pause_task(sink);
  const Owned<gchar> file = upstream_file(sink);
  if (!file) {
    GST_ELEMENT_ERROR(element, RESOURCE, OPEN_READ, ("DCP and IMF can be played only from local files"),
                      (nullptr));
    return;
  }
  PackageState& state = package_state(element);
  std::unique_lock lock(state.mutex);
  state.settings.location.path = file.get();
  lock.unlock();
  open_package(element);
}

// In pull mode, upstream reads nothing.
gboolean activate_sink(GstPad* sink, GstObject* /*element*/) {
  const Owned<GstQuery> query(gst_query_new_scheduling());
  const bool can_pull =
      gst_pad_peer_query(sink, query.get()) && gst_query_has_scheduling_mode(query.get(), GST_PAD_MODE_PULL);
  return gst_pad_activate_mode(sink, can_pull ? GST_PAD_MODE_PULL : GST_PAD_MODE_PUSH, TRUE);
}

gboolean activate_sink_mode(GstPad* sink, GstObject* /*element*/, GstPadMode /*mode*/, gboolean active) {
  return active ? gst_pad_start_task(sink, open_upstream_file, sink, nullptr) : gst_pad_stop_task(sink);
}

GstFlowReturn refuse_buffer(GstPad* /*sink*/, GstObject* /*element*/, GstBuffer* buffer) {
  gst_buffer_unref(buffer);
  return GST_FLOW_EOS;
}

gboolean drop_event(GstPad* /*sink*/, GstObject* /*element*/, GstEvent* event) {
  gst_event_unref(event);
  return TRUE;
}

gboolean answer_sink_query(GstPad* sink, GstObject* element, GstQuery* query) {
  return !GST_QUERY_IS_SERIALIZED(query) && gst_pad_query_default(sink, element, query);
}

GstStateChangeReturn change_demuxer_state(GstElement* element, GstStateChange change) {
  const GstStateChangeReturn result =
      GST_ELEMENT_CLASS(package_demuxer_parent_class)->change_state(element, change);
  while (closes_package(change, result) && element->srcpads) {
    gst_element_remove_pad(element, GST_PAD(element->srcpads->data));
  }
  return result;
}

void package_demuxer_init(GstJp2CudaDemux* self) {
  GstElement* element = GST_ELEMENT(self);
  package_state(self).settings.autoplugged = true;
  GstPad* sink = gst_pad_new_from_template(gst_element_get_pad_template(element, "sink"), "sink");
  gst_pad_set_activate_function(sink, activate_sink);
  gst_pad_set_activatemode_function(sink, activate_sink_mode);
  gst_pad_set_chain_function(sink, refuse_buffer);
  gst_pad_set_event_function(sink, drop_event);
  gst_pad_set_query_function(sink, answer_sink_query);
  gst_element_add_pad(element, sink);
}

void package_demuxer_class_init(GstJp2CudaDemuxClass* type) {
  GstElementClass* element = GST_ELEMENT_CLASS(type);
  gst_element_class_set_static_metadata(element, "DCP and IMF demuxer", "Codec/Demuxer",
                                        "Plays the playlist or track file that upstream names",
                                        "The jp2cudadec authors");
  add_pad_template(element, GST_PAD_SINK, package_caps());
  element->change_state = change_demuxer_state;
}

}  // namespace

GType package_demuxer_type() { return package_demuxer_get_type(); }

}  // namespace jp2cuda::gst
