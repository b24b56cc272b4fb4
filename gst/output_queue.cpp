#include "gst/output_queue.h"

#include <pthread.h>

namespace jp2cuda::gst {
namespace {

// Bounds the frames that take no room in the decoder.
constexpr std::size_t kMostPending = 2048;

void log_times(GstVideoDecoder* element, const Frame& frame) {
  for (std::size_t i = 0; i < kStageCount && frame.times != StageTimes{}; ++i) {
    GST_LOG_OBJECT(element, "frame %" G_GUINT64_FORMAT ": %s took %.3f ms", frame.tag, name(Stage(i)),
                   1e-6 * double(frame.times[i].count()));
  }
}

}  // namespace

OutputQueue::OutputQueue(GstVideoDecoder* element, Decoder& decoder)
    : element_(element), decoder_(decoder), thread_([this] { run(); }) {}

OutputQueue::~OutputQueue() {
  begin_flush();
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  has_work_.notify_one();
  thread_.join();
}

void OutputQueue::push(PendingFrame pending) {
  {
    const std::lock_guard lock(mutex_);
    pending_.push_back(std::move(pending));
  }
  has_work_.notify_one();
}

GstFlowReturn OutputQueue::wait_for_room() {
  std::unique_lock lock(mutex_);
  progressed_.wait(lock, [&] {
    return flushing_ || !goes_on(flow_) || (!decoder_.full() && pending_.size() < kMostPending);
  });
  return flushing_ ? GST_FLOW_FLUSHING : flow_;
}

GstFlowReturn OutputQueue::drain() {
  std::unique_lock lock(mutex_);
  progressed_.wait(lock, [&] { return pending_.empty(); });
  return flushing_ ? GST_FLOW_FLUSHING : flow_;
}

GstFlowReturn OutputQueue::flow() const {
  const std::lock_guard lock(mutex_);
  return flushing_ ? GST_FLOW_FLUSHING : flow_;
}

void OutputQueue::begin_flush() {
  {
    const std::lock_guard lock(mutex_);
    flushing_ = true;
  }
  decoder_.cancel();
  progressed_.notify_all();
}

void OutputQueue::end_flush() {
  std::unique_lock lock(mutex_);
  progressed_.wait(lock, [&] { return pending_.empty(); });
  flushing_ = false;
  flow_ = GST_FLOW_OK;
}

void OutputQueue::forget_eos() {
  const std::lock_guard lock(mutex_);
  if (flow_ == GST_FLOW_EOS) flow_ = GST_FLOW_OK;
}

void OutputQueue::run() {
  pthread_setname_np(pthread_self(), "jp2cuda-output");
  std::unique_lock lock(mutex_);
  for (;;) {
    has_work_.wait(lock, [&] { return stopping_ || !pending_.empty(); });
    if (pending_.empty()) return;
    PendingFrame pending = std::move(pending_.front());
    lock.unlock();
    collect(pending);

    lock.lock();
    const GstFlowReturn last = flushing_ ? GST_FLOW_FLUSHING : flow_;
    if (goes_on(last)) count(pending);
    lock.unlock();
    progressed_.notify_all();  // the decoder has room while this frame is being pushed
    const GstFlowReturn flow = retire(pending, last);

    lock.lock();
    if (goes_on(last)) flow_ = flow;
    pending_.pop_front();
    if (pending_.empty() || !goes_on(flow) || pending_.size() + 1 >= kMostPending) progressed_.notify_all();
  }
}

void OutputQueue::collect(PendingFrame& pending) {
  for (; pending.requests > 0; --pending.requests) {
    Frame frame = decoder_.receive().value_or(Frame{});
    log_times(element_, frame);
    if (pending.status.ok()) pending.status = std::move(frame.status);
    if (pending.damage.empty()) pending.damage = std::move(frame.damage);
  }
  pending.mapped.reset();
}

void OutputQueue::count(const PendingFrame& pending) {
  if (pending.late) {
    ++counts_.late;
  } else if (pending.status.ok()) {
    ++counts_.decoded;
    counts_.damaged += !pending.damage.empty();
  } else if (++counts_.dropped == 1) {
    first_failure_ = pending.status;
  }
}

GstFlowReturn OutputQueue::retire(PendingFrame& pending, GstFlowReturn last) {
  if (!goes_on(last)) {
    gst_video_decoder_release_frame(element_, pending.frame.release());
    return last;
  }
  if (pending.late) {
    gst_video_decoder_drop_frame(element_, pending.frame.release());
    return last;
  }
  if (!pending.status.ok()) return drop(pending, last);
  if (!pending.damage.empty()) {
    GST_ELEMENT_WARNING(
        element_, STREAM, DECODE,
        ("Frame %u is damaged: %s", pending.frame->system_frame_number, pending.damage.c_str()), (nullptr));
    GST_BUFFER_FLAG_SET(pending.frame->output_buffer, GST_BUFFER_FLAG_CORRUPTED);
  }
  return gst_video_decoder_finish_frame(element_, pending.frame.release());
}

// A bad frame costs only itself, unless max-errors says otherwise. A failing GPU ends the stream.
GstFlowReturn OutputQueue::drop(PendingFrame& pending, GstFlowReturn last) {
  const guint number = pending.frame->system_frame_number;
  const char* why = pending.status.message.c_str();
  gst_video_decoder_release_frame(element_, pending.frame.release());
  if (pending.status.code == Code::device) {
    GST_ELEMENT_ERROR(element_, RESOURCE, FAILED, ("%s", why), (nullptr));
    return GST_FLOW_ERROR;
  }
  GstFlowReturn flow = GST_FLOW_OK;
  GST_VIDEO_DECODER_STREAM_LOCK(element_);
  GST_VIDEO_DECODER_ERROR(element_, 1, STREAM, DECODE, ("Frame %u cannot be decoded: %s", number, why),
                          (nullptr), flow);
  GST_VIDEO_DECODER_STREAM_UNLOCK(element_);
  if (flow != GST_FLOW_OK) return flow;
  GST_ELEMENT_WARNING(element_, STREAM, DECODE, ("Frame %u is dropped: %s", number, why), (nullptr));
  return last;
}

FrameCounts OutputQueue::counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

Status OutputQueue::failure_of_all() const {
  const std::lock_guard lock(mutex_);
  return counts_.decoded + counts_.late == 0 ? first_failure_ : Status{};
}

}  // namespace jp2cuda::gst
