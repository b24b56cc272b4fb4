// Decoding, from the element's start to its stop: negotiates, and submits each frame with its output buffer.
#pragma once

#include <atomic>

#include "gst/cuda_memory.h"
#include "gst/output_caps.h"
#include "gst/output_queue.h"

namespace jp2cuda::gst {

class Session {
 public:
  Session(GstVideoDecoder* element, Decoder decoder, const CudaMemory& cuda);

  // With the stream lock held.
  GstFlowReturn handle_frame(Owned<GstVideoCodecFrame> frame, const Settings& settings);
  GstFlowReturn drain();
  GstFlowReturn finish();
  bool decide_allocation(GstQuery* query);

  // The base class wants to negotiate in the middle of pushing. True if that must wait for the next frame.
  bool postpone_negotiation();

  void begin_flush();
  void end_flush();

  OutputQueue& queue() { return queue_; }
  GstStructure* stats() const;

 private:
  GstFlowReturn ensure_output(const FrameLayout& layout, const Picture& picture, Status& refusal);
  bool negotiate(OutputFormat output, const Content& content);
  void report_latency(const InputHints& hints);
  GstFlowReturn acquire_buffer(GstBuffer** buffer);
  void submit(const FrameLayout& layout, PendingFrame& pending);
  bool configure(GstBufferPool* pool, guint& size, guint min, guint max) const;
  void set_pool_flushing(bool flushing);

  GstVideoDecoder* element_;
  Decoder decoder_;
  const CudaMemory& cuda_;
  std::optional<Content> content_;  // that the output was negotiated for
  std::optional<OutputFormat> output_;
  std::uint32_t depth_limit_ = 1;
  GstClockTime latency_ = GST_CLOCK_TIME_NONE;
  std::string last_loss_;
  bool warned_of_reduce_ = false;
  std::atomic<bool> renegotiate_ = false;
  std::mutex pool_mutex_;
  Owned<GstBufferPool> pool_;
  OutputQueue queue_;
};

}  // namespace jp2cuda::gst
