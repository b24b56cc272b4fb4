#include "gst/input.h"

#include <utility>

namespace jp2cuda::gst {
namespace {

constexpr std::uint64_t kLongestPicture = std::uint64_t(8) << 30;

GstEvent* numbered(GstEvent* event, guint32 seqnum) {
  gst_event_set_seqnum(event, seqnum);
  return event;
}

// Empty unless it is a flushing seek forward in time.
std::optional<GstSegment> segment_of_seek(GstEvent* event) {
  gdouble rate = 0;
  GstFormat format{};
  GstSeekFlags flags{};
  GstSeekType start_type{};
  GstSeekType stop_type{};
  gint64 start = 0;
  gint64 stop = 0;
  gst_event_parse_seek(event, &rate, &format, &flags, &start_type, &start, &stop_type, &stop);
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  if (format != GST_FORMAT_TIME || rate < 0 || !(flags & GST_SEEK_FLAG_FLUSH) ||
      !gst_segment_do_seek(&segment, rate, format, flags, start_type, start, stop_type, stop, nullptr)) {
    return std::nullopt;
  }
  return segment;
}

}  // namespace

void Input::start(std::uint64_t max_memory) {
  splitter_.emplace().set_limit(std::max(max_memory, kLongestPicture));
  hints_ = std::make_shared<InputHints>(nullptr);
  gst_segment_init(&segment_, GST_FORMAT_TIME);
  const std::scoped_lock lock(seek_mutex_, mutex_);
  running_ = true;
  timed_ = true;
  has_rate_ = false;
}

void Input::stop() {
  const std::lock_guard one_seek(seek_mutex_);
  running_ = false;
  gst_pad_stop_task(pad());
  splitter_.reset();
  assembler_.reset();
  const std::lock_guard lock(mutex_);
  replaying_ = false;
  rewind_.reset();
  target_.reset();
  forget_stream();
}

GstFlowReturn Input::chain(Owned<GstBuffer> buffer) {
  return decode(assembler_.push(splitter_->push(std::move(buffer), timed_), hints_));
}

void Input::finish_pictures() {
  std::vector<StampedPicture> pictures = assembler_.push(splitter_->finish(), hints_);
  assembler_.finish(pictures);
  decode(std::move(pictures));
}

GstFlowReturn Input::decode(std::vector<StampedPicture> pictures) {
  GstFlowReturn flow = GST_FLOW_OK;
  for (StampedPicture& next : pictures) {
    Owned<GstBuffer> carrier = next.stamp ? std::move(next.stamp) : Owned<GstBuffer>(gst_buffer_new());
    if (!next.junk) {
      const std::lock_guard lock(mutex_);
      only_ = ++pictures_ == 1 ? next.picture : nullptr;
    }
    if (!next.junk && !stamp(carrier.get())) continue;
    flow = decode(std::move(next.picture), std::move(carrier));
    if (flow != GST_FLOW_OK && flow != GST_FLOW_NOT_LINKED) break;
  }
  return flow;
}

// Every picture stands by itself, whatever a demuxer believes.
GstFlowReturn Input::decode(std::shared_ptr<const Picture> picture, Owned<GstBuffer> carrier) {
  GST_BUFFER_FLAG_UNSET(carrier.get(), GST_BUFFER_FLAG_DELTA_UNIT);
  attach_picture(carrier.get(), std::move(picture));
  return base_chain_(pad(), GST_OBJECT(decoder_), carrier.release());
}

// Gives an untimed picture the time that the frame rate implies. False if a seek has put it before the
// segment.
bool Input::stamp(GstBuffer* carrier) {
  if (!GST_BUFFER_PTS_IS_VALID(carrier)) GST_BUFFER_PTS(carrier) = GST_BUFFER_DTS(carrier);
  if (GST_BUFFER_PTS_IS_VALID(carrier)) {
    base_time_ = GST_BUFFER_PTS(carrier);
    frames_since_base_ = 1;
    return true;
  }
  const guint64 frame = frames_since_base_++;
  if (hints_->rate_n <= 0) {
    if (frame == 0) GST_BUFFER_PTS(carrier) = base_time_;
    return true;
  }
  GST_BUFFER_PTS(carrier) = base_time_ + hints_->frame_time(frame);
  GST_BUFFER_DURATION(carrier) = hints_->frame_time(frame + 1) - hints_->frame_time(frame);
  return GST_BUFFER_PTS(carrier) + GST_BUFFER_DURATION(carrier) > segment_.start;
}

Owned<GstEvent> Input::on_event(Owned<GstEvent> event) {
  const GstEventType type = GST_EVENT_TYPE(event.get());
  if (type == GST_EVENT_FLUSH_STOP) {
    splitter_->reset();
    assembler_.reset();
  } else if (type == GST_EVENT_EOS || type == GST_EVENT_SEGMENT || type == GST_EVENT_SEGMENT_DONE ||
             type == GST_EVENT_STREAM_START || type == GST_EVENT_GAP) {
    finish_pictures();
  }
  if (type == GST_EVENT_SEGMENT) return on_segment(std::move(event));

  if (type == GST_EVENT_CAPS) on_caps(event.get());

  const std::lock_guard lock(mutex_);
  if (replaying_) return event;
  if (type == GST_EVENT_EOS) ended_ = true;
  if (type == GST_EVENT_FLUSH_STOP && rewind_) target_ = std::exchange(rewind_, std::nullopt);
  if (type == GST_EVENT_FLUSH_STOP || type == GST_EVENT_STREAM_START) forget_stream();
  return event;
}

void Input::on_caps(GstEvent* event) {
  GstCaps* caps = nullptr;
  gst_event_parse_caps(event, &caps);
  if (hints_->rate_n > 0) base_time_ += hints_->frame_time(std::exchange(frames_since_base_, 0));
  InputHints hints(caps);
  if (const Owned<GstCaps> unparsed = caps_before_parser(pad())) {
    const InputHints parsed = std::exchange(hints, InputHints(unparsed.get()));
    if (hints.rate_n == 0) std::tie(hints.rate_n, hints.rate_d) = std::pair(parsed.rate_n, parsed.rate_d);
  }
  hints_ = std::make_shared<const InputHints>(std::move(hints));
  const std::lock_guard lock(mutex_);
  has_rate_ = hints_->rate_n > 0;
}

// A segment of bytes becomes one of time: the one that a seek asked for, or else all of it.
Owned<GstEvent> Input::on_segment(Owned<GstEvent> event) {
  gst_event_copy_segment(event.get(), &segment_);
  frames_since_base_ = 0;
  const std::lock_guard lock(mutex_);
  if (replaying_) return event;
  timed_ = segment_.format == GST_FORMAT_TIME;
  base_time_ = timed_ ? segment_.start : 0;
  if (timed_) return event;
  gst_segment_init(&segment_, GST_FORMAT_TIME);
  const Target target =
      std::exchange(target_, std::nullopt).value_or(Target{segment_, gst_event_get_seqnum(event.get())});
  segment_ = target.segment;
  return Owned<GstEvent>(numbered(gst_event_new_segment(&segment_), target.seqnum));
}

void Input::forget_stream() {
  only_.reset();
  ended_ = false;
  pictures_ = 0;
}

bool Input::can_replay() {
  const std::lock_guard lock(mutex_);
  return only_ && ended_;
}

// A stream of bytes has no index. It is read again from the start, and the pictures before the target are
// passed over without being decoded.
bool Input::seek(GstEvent* event, const std::function<bool()>& send_upstream) {
  const std::optional<GstSegment> segment = segment_of_seek(event);
  std::unique_lock lock(mutex_);
  const bool timed = timed_;
  const bool has_rate = has_rate_;
  lock.unlock();
  if (timed && send_upstream()) return true;
  if (!segment) return false;

  const Target target{*segment, gst_event_get_seqnum(event)};
  const std::lock_guard one_seek(seek_mutex_);
  if (!running_) return false;
  if (target.seqnum == last_seek_) return true;  // each sink behind a tee passes on the same seek
  if (can_replay()) {
    begin_replay(target);
  } else {
    if (timed || (segment->start > 0 && !has_rate)) return false;
    lock.lock();
    rewind_ = target;
    lock.unlock();
    GstEvent* rewind = gst_event_new_seek(1, GST_FORMAT_BYTES, GST_SEEK_FLAG_FLUSH, GST_SEEK_TYPE_SET, 0,
                                          GST_SEEK_TYPE_NONE, -1);
    if (!gst_pad_push_event(pad(), numbered(rewind, target.seqnum))) {
      lock.lock();
      rewind_.reset();
      if (target_ && target_->seqnum == target.seqnum) target_.reset();
      return false;
    }
  }
  last_seek_ = target.seqnum;
  return true;
}

// Upstream has ended, so this element flushes itself, and a task on the sink pad plays upstream's part.
void Input::begin_replay(const Target& target) {
  gst_pad_send_event(pad(), numbered(gst_event_new_flush_start(), target.seqnum));
  gst_pad_pause_task(pad());
  {
    const std::lock_guard lock(mutex_);
    replaying_ = true;
    target_ = target;
  }
  gst_pad_send_event(pad(), numbered(gst_event_new_flush_stop(TRUE), target.seqnum));
  gst_pad_start_task(
      pad(), [](gpointer self) { static_cast<Input*>(self)->replay(); }, this, nullptr);
}

void Input::replay() {
  std::unique_lock lock(mutex_);
  const std::optional<Target> target = std::exchange(target_, std::nullopt);
  std::shared_ptr<const Picture> picture = only_;
  lock.unlock();
  if (target && picture) {
    gst_pad_send_event(pad(), numbered(gst_event_new_segment(&target->segment), target->seqnum));
    Owned<GstBuffer> carrier(gst_buffer_new());
    GST_BUFFER_PTS(carrier.get()) = target->segment.start;
    GST_BUFFER_FLAG_SET(carrier.get(), GST_BUFFER_FLAG_DISCONT);
    if (decode(std::move(picture), std::move(carrier)) != GST_FLOW_FLUSHING) {
      gst_pad_send_event(pad(), numbered(gst_event_new_eos(), target->seqnum));
    }
  }
  lock.lock();
  replaying_ = false;
  lock.unlock();
  gst_pad_pause_task(pad());
}

}  // namespace jp2cuda::gst
