// Keeps needless allocation queries from going downstream behind frames.
//
// If a `queue` is told EOS for a buffer, as by a sink that has had enough, it drops any query that waits
// behind that buffer, and never wakes the thread that sent it. The multiqueue of GStreamer 1.22 frees such a
// query, which is not its to free. The base class sends one at every negotiation, but after the first frame
// only new caps in CUDA memory have anything to gain from the answer.
#pragma once

#include "gst/decoder/output_queue.h"

namespace jp2cuda::gst {

class AllocationFilter {
 public:
  AllocationFilter(GstPad* source, const OutputQueue& queue);
  ~AllocationFilter() { gst_pad_remove_probe(source_, probe_); }
  AllocationFilter(const AllocationFilter&) = delete;
  AllocationFilter& operator=(const AllocationFilter&) = delete;

 private:
  static GstPadProbeReturn on_query(GstPad* pad, GstPadProbeInfo* info, gpointer self);
  bool lets_pass(GstQuery* allocation);

  GstPad* source_;
  const OutputQueue& queue_;
  Owned<GstCaps> last_caps_;
  gulong probe_;
};

}  // namespace jp2cuda::gst
