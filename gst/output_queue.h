// The frames in flight, and the thread that pushes each downstream as soon as it and those before it are
// done.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "gst/handles.h"
#include "jp2cuda/decoder.h"

namespace jp2cuda::gst {

struct Unmap {
  void operator()(GstVideoFrame* frame) const {
    gst_video_frame_unmap(frame);
    delete frame;
  }
};

// A frame that is late or cannot be decoded waits its turn like the others, with nothing submitted.
struct PendingFrame {
  Owned<GstVideoCodecFrame> frame;
  std::unique_ptr<GstVideoFrame, Unmap> mapped;
  std::size_t requests = 0;  // whose outcomes the decoder has yet to give
  Status status;
  std::string damage;
  bool late = false;
};

struct FrameCounts {
  guint64 decoded = 0;
  guint64 damaged = 0;
  guint64 dropped = 0;
  guint64 late = 0;
};

// No method may be called with the stream lock held if it waits: the thread needs that lock to push.
class OutputQueue {
 public:
  OutputQueue(GstVideoDecoder* element, Decoder& decoder);
  ~OutputQueue();

  void push(PendingFrame pending);

  // Each returns the flow of the last push, or FLUSHING.
  GstFlowReturn wait_for_room();
  GstFlowReturn drain();
  GstFlowReturn flow() const;

  // While flushing, frames are waited for and thrown away. Ending it waits until all have been.
  void begin_flush();
  void end_flush();

  // A new segment may go on after downstream has refused the rest of the last.
  void forget_eos();

  bool is_own_thread() const { return std::this_thread::get_id() == thread_.get_id(); }
  FrameCounts counts() const;

  // Why the first frame was dropped, if none has been decoded at all.
  Status failure_of_all() const;

 private:
  void run();
  void collect(PendingFrame& pending);
  GstFlowReturn retire(PendingFrame& pending, GstFlowReturn last);
  GstFlowReturn drop(PendingFrame& pending, GstFlowReturn last);
  void count(const PendingFrame& pending);

  GstVideoDecoder* element_;
  Decoder& decoder_;
  mutable std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable progressed_;
  std::deque<PendingFrame> pending_;  // the front stays until it has been pushed
  GstFlowReturn flow_ = GST_FLOW_OK;
  bool flushing_ = false;
  bool stopping_ = false;
  FrameCounts counts_;
  Status first_failure_;
  std::thread thread_;
};

// Whether frames should still be sent after this flow.
inline bool goes_on(GstFlowReturn flow) { return flow == GST_FLOW_OK || flow == GST_FLOW_NOT_LINKED; }

}  // namespace jp2cuda::gst
