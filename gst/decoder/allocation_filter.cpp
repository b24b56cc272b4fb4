#include "gst/decoder/allocation_filter.h"

#include <utility>

namespace jp2cuda::gst {

AllocationFilter::AllocationFilter(GstPad* source, const OutputQueue& queue)
    : source_(source),
      queue_(queue),
      probe_(gst_pad_add_probe(source,
                               GstPadProbeType(GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PUSH),
                               on_query, this, nullptr)) {}

// Other queries may come from any thread, even as the filter is being destroyed.
GstPadProbeReturn AllocationFilter::on_query(GstPad* /*pad*/, GstPadProbeInfo* info, gpointer self) {
  GstQuery* query = GST_PAD_PROBE_INFO_QUERY(info);
  return GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION ||
                 static_cast<AllocationFilter*>(self)->lets_pass(query)
             ? GST_PAD_PROBE_OK
             : GST_PAD_PROBE_HANDLED;
}

bool AllocationFilter::lets_pass(GstQuery* allocation) {
  GstCaps* caps = nullptr;
  gst_query_parse_allocation(allocation, &caps, nullptr);
  if (!caps) return true;
  const Owned<GstCaps> last = std::exchange(last_caps_, Owned<GstCaps>(gst_caps_ref(caps)));
  if (!last || queue_.counts().decoded == 0) return true;
  return gst_caps_features_contains(gst_caps_get_features(caps, 0), "memory:CUDAMemory") &&
         !gst_caps_is_equal(caps, last.get());
}

}  // namespace jp2cuda::gst
