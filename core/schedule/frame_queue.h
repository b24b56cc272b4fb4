// A video on a JobQueue: takes requests, and gives the frames back in the order of submission.
#pragma once

#include "core/schedule/job_queue.h"

namespace jp2cuda {

class FrameQueue {
 public:
  explicit FrameQueue(std::shared_ptr<JobQueue> jobs, Job::Kind kind = Job::Kind::video)
      : jobs_(std::move(jobs)), video_(kind, account_) {}
  FrameQueue(const FrameQueue&) = delete;
  FrameQueue& operator=(const FrameQueue&) = delete;

  ~FrameQueue() {
    cancel();
    while (receive()) {
    }
  }

  void submit(Request request, OutputFormat format) {
    auto item = std::make_unique<Item>(std::move(request), std::move(format));
    jobs_->prepare(*item);
    jobs_->append(video_, std::move(item));
  }

  std::optional<Frame> receive() {
    const std::unique_ptr<Item> item = jobs_->receive(video_);
    return item ? std::optional(std::move(item->frame)) : std::nullopt;
  }

  bool full() const { return jobs_->is_full(video_); }
  void cancel() { jobs_->cancel(video_); }
  Stats stats() const { return jobs_->stats(account_); }
  JobQueue& jobs() const { return *jobs_; }

 private:
  const std::shared_ptr<JobQueue> jobs_;
  Account account_;
  Job video_;
};

}  // namespace jp2cuda
