#include "gst/decoder/output_queue.h"

#include <pthread.h>

namespace jp2cuda::gst {
namespace {

// Bounds what Decoder::full() cannot see: events, and frames that are late or cannot be decoded.
constexpr std::size_t kMaxEntries = 4096;

// A wake-up, or a lock that another thread wants, costs more than a small frame does. So frames pass between
// the threads in runs of up to one in so many of those in the queue.
constexpr std::size_t kRunFraction = 8;
constexpr std::size_t kMaxRun = 64;

void log_times(GstVideoDecoder* element, const Frame& frame) {
  for (std::size_t i = 0; i < kStageCount && frame.times != StageTimes{}; ++i) {
    GST_LOG_OBJECT(element, "frame %" G_GUINT64_FORMAT ": %s took %.3f ms", frame.tag, name(Stage(i)),
                   1e-6 * double(frame.times[i].count()));
  }
}

}  // namespace

OutputQueue::OutputQueue(GstVideoDecoder* element, Decoder& decoder, Finisher& finisher)
    : element_(element), decoder_(decoder), finisher_(finisher), outcomes_(kMaxRun), thread_([this] {
        run();
      }) {}

OutputQueue::~OutputQueue() {
  begin_flush();
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  has_work_.notify_one();
  thread_.join();
}

OutputQueue::Entry& OutputQueue::append() {
  if (spare_.empty()) return entries_.emplace_back();
  entries_.splice(entries_.end(), spare_, spare_.begin());
  return entries_.back();
}

GstFlowReturn OutputQueue::push(PendingFrame pending) {
  Lock lock(mutex_);
  input_bytes_ += pending.input_bytes;
  append().emplace<PendingFrame>(std::move(pending));
  const GstFlowReturn flow = current_flow();
  lock.unlock();
  has_work_.notify_one();
  return flow;
}

void OutputQueue::push(Action action) {
  Lock lock(mutex_);
  while (entries_.size() >= kMaxEntries) wait_for_progress(lock, 1);
  if (!entries_.empty()) {
    append().emplace<Action>(std::move(action));
    return;
  }
  lock.unlock();
  action();
}

// Until so many entries have gone. The last of them need only have left the decoder.
void OutputQueue::wait_for_progress(Lock& lock, std::size_t entries) {
  wake_at_ = entries_.size() - std::min(entries, entries_.size());
  progressed_.wait(lock);
  wake_at_ = 0;
}

// The decoder is first asked without the lock, since the output thread would wait while this one did.
GstFlowReturn OutputQueue::wait_for_room() {
  const bool was_full = decoder_.full();
  Lock lock(mutex_);
  while (is_flowing(current_flow()) && !entries_.empty() &&
         ((was_full && decoder_.full()) || entries_.size() >= kMaxEntries)) {
    wait_for_progress(lock, entries_.size() / kRunFraction);
  }
  return current_flow();
}

GstFlowReturn OutputQueue::wait_until_input_fits(std::uint64_t bytes) {
  Lock lock(mutex_);
  while (is_flowing(current_flow()) && input_bytes_ > bytes) wait_for_progress(lock, 1);
  return current_flow();
}

GstFlowReturn OutputQueue::drain() {
  Lock lock(mutex_);
  progressed_.wait(lock, [&] { return entries_.empty(); });
  return current_flow();
}

GstFlowReturn OutputQueue::flow() const {
  const std::lock_guard lock(mutex_);
  return current_flow();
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
  Lock lock(mutex_);
  progressed_.wait(lock, [&] { return entries_.empty(); });
  flushing_ = false;
  flow_ = GST_FLOW_OK;
}

void OutputQueue::clear_eos() {
  const std::lock_guard lock(mutex_);
  if (flow_ == GST_FLOW_EOS) flow_ = GST_FLOW_OK;
}

void OutputQueue::run() {
  pthread_setname_np(pthread_self(), "jp2cuda-output");
  Lock lock(mutex_);
  for (;;) {
    has_work_.wait(lock, [&] { return stopping_ || !entries_.empty(); });
    if (entries_.empty()) return;
    if (auto* action = std::get_if<Action>(&entries_.front())) {
      lock.unlock();
      std::exchange(*action, nullptr)();
      lock.lock();
      remove_front(1);
    } else {
      retire_run(lock);
    }
  }
}

void OutputQueue::remove_front(std::size_t entries) {
  spare_.splice(spare_.begin(), entries_, entries_.begin(), std::next(entries_.begin(), long(entries)));
  if (entries_.size() <= wake_at_ || !is_flowing(flow_)) progressed_.notify_all();
}

void OutputQueue::retire_run(Lock& lock) {
  const auto first = entries_.begin();
  const std::size_t max_frames = std::clamp<std::size_t>(entries_.size() / kRunFraction, 1, kMaxRun);
  lock.unlock();
  collect_run(first, max_frames);

  lock.lock();
  bool wanted = is_flowing(current_flow());
  for (const PendingFrame* pending : run_) {
    input_bytes_ -= pending->input_bytes;
    if (wanted) count(*pending);
  }
  const bool wake = entries_.size() - run_.size() <= wake_at_;
  lock.unlock();
  if (wake) progressed_.notify_all();  // the decoder has room while these are being pushed

  std::optional<GstFlowReturn> last_flow;
  for (PendingFrame* pending : run_) {
    if (wanted) {
      const GstFlowReturn flow = finisher_.finish(*pending);
      const bool pushed = pending->status.ok() && !pending->late;
      if (pushed || flow != GST_FLOW_OK) last_flow = flow;
      wanted = is_flowing(flow);
    }
    pending->release();
  }
  lock.lock();
  flow_ = last_flow.value_or(flow_);
  remove_front(run_.size());
}

// Waits for the first frame, and takes those behind it that are done too. It never steps past the last, since
// the streaming thread may be adding to the list.
void OutputQueue::collect_run(std::list<Entry>::iterator entry, std::size_t max_frames) {
  run_.clear();
  for (;; ++entry) {
    auto* pending = std::get_if<PendingFrame>(&*entry);
    if (!pending || (!run_.empty() && pending->requests > unclaimed_.size())) return;
    collect(*run_.emplace_back(pending), max_frames);
    if (run_.size() == max_frames) return;
  }
}

void OutputQueue::collect(PendingFrame& pending, std::size_t max_outcomes) {
  for (; pending.requests > 0; --pending.requests, unclaimed_ = unclaimed_.subspan(1)) {
    if (unclaimed_.empty()) {
      unclaimed_ = {outcomes_.data(), decoder_.receive({outcomes_.data(), max_outcomes})};
    }
    Frame& frame = unclaimed_.front();
    log_times(element_, frame);
    if (pending.status.ok() && !frame.has_pixels()) pending.status = std::move(frame.status);
    if (pending.damage.empty()) pending.damage = std::move(frame.damage);
  }
  // A codestream that has been repaired looks sound.
  if (pending.damage.empty() && pending.has_flagged_input) {
    pending.damage = "its input is flagged as corrupted";
  }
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

FrameCounts OutputQueue::counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

Status OutputQueue::failure_of_all() const {
  const std::lock_guard lock(mutex_);
  return counts_.decoded + counts_.late == 0 ? first_failure_ : Status{};
}

}  // namespace jp2cuda::gst
