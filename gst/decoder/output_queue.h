// The frames in flight, and the thread that pushes each downstream as soon as it and those before it are
// done.
#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <variant>

#include "gst/decoder/finisher.h"

namespace jp2cuda::gst {

struct FrameCounts {
  guint64 decoded = 0;
  guint64 damaged = 0;
  guint64 dropped = 0;
  guint64 late = 0;
};

// While the queue holds anything, only its thread may give the base class frames or serialized events.
class OutputQueue {
 public:
  // Work that must wait for the frames before it. It is done even while flushing.
  using Action = std::function<void()>;

  OutputQueue(GstVideoDecoder* element, Decoder& decoder, Finisher& finisher);
  ~OutputQueue();

  void push(Action action);

  // For the streaming thread. Each returns the flow of the last push, or FLUSHING.
  GstFlowReturn push(PendingFrame pending);
  GstFlowReturn wait_for_room();
  GstFlowReturn wait_until_input_fits(std::uint64_t bytes);
  GstFlowReturn drain();
  GstFlowReturn flow() const;

  // While flushing, frames are waited for and thrown away. Ending it waits until all have been.
  void begin_flush();
  void end_flush();

  // A new segment may go on after downstream has refused the rest of the last.
  void clear_eos();

  FrameCounts counts() const;

  // Why the first frame was dropped, if none has been decoded at all.
  Status failure_of_all() const;

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Entry = std::variant<PendingFrame, Action>;

  GstFlowReturn current_flow() const { return flushing_ ? GST_FLOW_FLUSHING : flow_; }
  Entry& append();
  void wait_for_progress(Lock& lock, std::size_t entries);
  void run();
  void retire_run(Lock& lock);
  void collect_run(std::list<Entry>::iterator entry, std::size_t max_frames);
  void collect(PendingFrame& pending, std::size_t max_outcomes);
  void remove_front(std::size_t entries);
  void count(const PendingFrame& pending);

  GstVideoDecoder* element_;
  Decoder& decoder_;
  Finisher& finisher_;
  mutable std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable progressed_;
  std::list<Entry> entries_;  // the front stays until it has been pushed
  std::list<Entry> spare_;    // used ones, since malloc is slow for what another thread frees
  std::size_t wake_at_ = 0;   // the streaming thread sleeps until there are no more entries than this
  std::uint64_t input_bytes_ = 0;
  GstFlowReturn flow_ = GST_FLOW_OK;
  bool flushing_ = false;
  bool stopping_ = false;
  FrameCounts counts_;
  Status first_failure_;

  // The output thread's.
  std::vector<PendingFrame*> run_;
  std::vector<Frame> outcomes_;
  std::span<Frame> unclaimed_;  // of those

  std::thread thread_;
};

}  // namespace jp2cuda::gst
