// All that the decoder element does behind GstVideoDecoder's back, each with its reason.
#pragma once

#include <atomic>

#include "gst/common/handles.h"

namespace jp2cuda::gst {

struct PoolOffer {
  Owned<GstBufferPool> pool;
  guint min = 0;
  guint max = 0;
};

// It lasts from the element's start to its stop.
class BaseAdapter {
 public:
  // A chain function of the element's own. The base class's locks and lists would be costly with hundreds of
  // frames in flight, and in trick modes it drains after every frame. So a frame meets it only once it is
  // decoded. Returns the base class's function, for the constructor.
  static GstPadChainFunction replace_chain(GstVideoDecoder* element, GstPadChainFunction own);

  BaseAdapter(GstVideoDecoder* element, GstPadChainFunction base_chain);
  ~BaseAdapter();
  BaseAdapter(const BaseAdapter&) = delete;
  BaseAdapter& operator=(const BaseAdapter&) = delete;

  // A made-up codec frame. QoS must skip a frame before it is decoded, when the base class has not met it. To
  // tell, that reads only the deadline.
  bool is_late(GstClockTime pts) const;

  // Gives the base class an empty buffer with a frame's time, for which it calls handle_frame.
  //
  // Filler buffers. In reverse play the base class holds its input until the next discontinuity. The frames
  // are in their final order already, so each is made a run of its own, which a filler ends.
  GstFlowReturn chain(Owned<GstBuffer> stamp);
  static bool is_filler(const GstVideoCodecFrame* frame);
  GstFlowReturn finish_frame(GstVideoCodecFrame* frame);

  // A position of its own, in stream time, which any thread may ask for. The base class works one out from
  // its segment without a lock, and asserts if a flush or a stop has just reset that.
  GstClockTime position() const { return position_; }
  void clear_position() { position_ = GST_CLOCK_TIME_NONE; }

  // A caps probe. The base class adds upstream's HDR metadata to any caps, though a conversion may have made
  // it false. So downstream is sent `caps` in place of those, and the pad is then set right too.
  bool negotiate(GstCaps* caps);

  // A stand-in pool. The base class insists on activating one, though it is never asked for a buffer, and
  // downstream's must stay inactive until OutputBuffers has added room for the frames in flight. This takes
  // downstream's offer out of an allocation query, and puts the stand-in there.
  PoolOffer take_offer(GstQuery* allocation) const;

 private:
  // A query probe. The base class sends an allocation query at every negotiation. If a `queue` is told EOS
  // for a buffer, as by a sink that has had enough, it drops any query that waits behind that buffer, and
  // never wakes the thread that sent it. The multiqueue of GStreamer 1.22 frees such a query, which is not
  // its to free. So after the first frame a query passes only with new caps in CUDA memory, which gain by the
  // answer.
  static GstPadProbeReturn filter_query(GstPad* pad, GstPadProbeInfo* info, gpointer self);
  bool lets_pass(GstQuery* allocation);

  GstVideoDecoder* element_;
  GstPadChainFunction base_chain_;
  Owned<GstBufferPool> stand_in_pool_;
  Owned<GstCaps> last_queried_;
  std::atomic<bool> has_pushed_ = false;
  std::atomic<GstClockTime> position_ = GST_CLOCK_TIME_NONE;
  gulong query_probe_;
};

}  // namespace jp2cuda::gst
