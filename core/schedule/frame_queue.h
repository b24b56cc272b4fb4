// A video on a JobQueue: takes requests, and gives the frames back in the order of submission.
#pragma once

#include "core/schedule/job_queue.h"

namespace jp2cuda {

class FrameQueue {
 public:
  explicit FrameQueue(std::shared_ptr<JobQueue> jobs, Job::Kind kind = Job::Kind::video)
      : jobs_(std::move(jobs)), video_(kind, account_) {
    for (Items* items : {&to_free_, &received_, &spent_}) items->reserve(kMaxRun);
  }
  FrameQueue(const FrameQueue&) = delete;
  FrameQueue& operator=(const FrameQueue&) = delete;

  ~FrameQueue() {
    cancel();
    while (receive()) {
    }
  }

  void submit(Request request, OutputFormat format) {
    if (has_spent_) exchange_spent(to_free_);
    auto item = std::make_unique<Item>(std::move(request), std::move(format));
    jobs_->prepare(*item);
    jobs_->append(video_, std::move(item));
  }

  std::optional<Frame> receive() {
    Frame frame;
    return receive({&frame, 1}) ? std::optional(std::move(frame)) : std::nullopt;
  }

  // A run of items is left for the submitter to free. If this thread did, the two would contend for the
  // allocator's lock at every frame.
  std::size_t receive(std::span<Frame> frames) {
    if (has_spent_) exchange_spent(received_);
    jobs_->receive(video_, std::min(frames.size(), kMaxRun), received_);
    const std::size_t count = received_.size();
    for (std::size_t i = 0; i < count; ++i) frames[i] = std::move(received_[i]->frame);
    count > 1 && kDefer ? exchange_spent(received_) : received_.clear();
    return count;
  }

  bool full() const { return jobs_->is_full(video_); }
  void cancel() { jobs_->cancel(video_); }
  Stats stats() const { return jobs_->stats(account_); }
  JobQueue& jobs() const { return *jobs_; }

 private:
  using Items = std::vector<std::unique_ptr<Item>>;

  static constexpr std::size_t kMaxRun = 256;
  static inline const bool kDefer = !getenv("NODEFER");

  // Leaves these, and frees those that were left before.
  void exchange_spent(Items& items) {
    {
      const std::lock_guard lock(spent_mutex_);
      spent_.swap(items);
      has_spent_ = !spent_.empty();
    }
    items.clear();
  }

  const std::shared_ptr<JobQueue> jobs_;
  Account account_;
  Job video_;

  Items to_free_;   // the submitter's
  Items received_;  // the receiver's
  std::mutex spent_mutex_;
  Items spent_;
  std::atomic<bool> has_spent_ = false;
};

}  // namespace jp2cuda
