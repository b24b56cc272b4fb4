// A video on a JobQueue: takes requests, and gives the frames back in the order of submission.
#pragma once

#include "core/schedule/job_queue.h"

namespace jp2cuda {

class FrameQueue {
 public:
  explicit FrameQueue(std::shared_ptr<JobQueue> jobs, Job::Kind kind = Job::Kind::video)
      : jobs_(std::move(jobs)), video_(kind, account_) {
    received_.reserve(kMaxRun + kMaxSpent);
    spent_.reserve(kMaxSpent);
  }
  FrameQueue(const FrameQueue&) = delete;
  FrameQueue& operator=(const FrameQueue&) = delete;

  ~FrameQueue() {
    cancel();
    while (receive()) {
    }
  }

  void submit(Request request, OutputFormat format) {
    take_spent();
    auto item = std::make_unique<Item>(std::move(request), std::move(format));
    jobs_->prepare(*item);
    jobs_->append(video_, std::move(item));
  }

  std::optional<Frame> receive() {
    Frame frame;
    return receive({&frame, 1}) ? std::optional(std::move(frame)) : std::nullopt;
  }

  std::size_t receive(std::span<Frame> frames) {
    const std::size_t left = jobs_->receive(video_, std::min(frames.size(), kMaxRun), received_);
    const std::size_t count = received_.size();
    for (std::size_t i = 0; i < count; ++i) frames[i] = std::move(received_[i]->frame);
    leave_spent(frames.size() > 1 ? std::min(left, kMaxSpent) : 0);
    return count;
  }

  bool full() const { return jobs_->is_full(video_); }
  void cancel() { jobs_->cancel(video_); }
  Stats stats() const { return jobs_->stats(account_); }
  JobQueue& jobs() const { return *jobs_; }

 private:
  using Items = std::vector<std::unique_ptr<Item>>;

  static constexpr std::size_t kMaxRun = 256;
  static constexpr std::size_t kMaxSpent = 512;
  static constexpr u64 kMaxSpentInput = 64 << 10;

  // Small pictures that were received in a run are left for the submitter to free, one before each that it
  // makes. The allocator then needs no lock. Up to so many are kept, and the rest are freed here.
  void leave_spent(std::size_t most) {
    {
      const std::lock_guard lock(spent_mutex_);
      for (auto& item : received_) {
        if (spent_.size() < most && item->cost.input_bytes <= kMaxSpentInput) {
          spent_.push_back(std::move(item));
        }
      }
      for (; spent_.size() > most; spent_.pop_back()) received_.push_back(std::move(spent_.back()));
    }
    received_.clear();
  }

  std::unique_ptr<Item> take_spent() {
    const std::lock_guard lock(spent_mutex_);
    if (spent_.empty()) return nullptr;
    std::unique_ptr<Item> item = std::move(spent_.back());
    spent_.pop_back();
    return item;
  }

  const std::shared_ptr<JobQueue> jobs_;
  Account account_;
  Job video_;

  Items received_;  // the receiver's
  std::mutex spent_mutex_;
  Items spent_;
};

}  // namespace jp2cuda
