// The sink pad's side. It stands in front of the base class, which then sees a TIME segment of whole, timed
// pictures, whatever upstream sends. It also answers the seeks that upstream cannot.
#pragma once

#include <functional>
#include <mutex>

#include "gst/assembler.h"

namespace jp2cuda::gst {

class Input {
 public:
  // `base_chain` is the base class's chain function.
  Input(GstVideoDecoder* decoder, GstPadChainFunction base_chain)
      : decoder_(decoder), base_chain_(base_chain) {}

  void start(std::uint64_t max_memory);
  void stop();

  GstFlowReturn chain(Owned<GstBuffer> buffer);

  // Returns the event that the base class is to see in its place.
  Owned<GstEvent> on_event(Owned<GstEvent> event);

  // `send_upstream` is the base class's way with a seek.
  bool seek(GstEvent* event, const std::function<bool()>& send_upstream);
  bool can_replay();

 private:
  // A seek that this element carries out itself.
  struct Target {
    GstSegment segment;
    guint32 seqnum;
  };

  GstPad* pad() const { return GST_VIDEO_DECODER_SINK_PAD(decoder_); }

  void finish_pictures();
  GstFlowReturn decode(std::vector<StampedPicture> pictures);
  GstFlowReturn decode(std::shared_ptr<const Picture> picture, Owned<GstBuffer> carrier);
  bool stamp(GstBuffer* carrier);
  void on_caps(GstEvent* event);
  Owned<GstEvent> on_segment(Owned<GstEvent> event);
  void forget_stream();
  void begin_replay(const Target& target);
  void replay();

  GstVideoDecoder* decoder_;
  GstPadChainFunction base_chain_;

  // The streaming thread's.
  std::optional<Splitter> splitter_;
  Assembler assembler_;
  std::shared_ptr<const InputHints> hints_;
  GstSegment segment_{};
  GstClockTime base_time_ = 0;  // of the last picture that had a time
  guint64 frames_since_base_ = 0;
  guint64 pictures_ = 0;

  std::mutex seek_mutex_;  // one seek at a time, and none during stop()
  guint32 last_seek_ = GST_SEQNUM_INVALID;
  bool running_ = false;

  std::mutex mutex_;  // for the rest, which both sides use
  bool timed_ = true;
  bool has_rate_ = false;
  bool replaying_ = false;               // the events that pass are this element's own
  std::shared_ptr<const Picture> only_;  // the stream's picture, for as long as it has just one
  bool ended_ = false;
  // A rewind becomes the target at its flush. A segment that comes before that answers an earlier seek.
  std::optional<Target> rewind_;
  std::optional<Target> target_;
};

}  // namespace jp2cuda::gst
