// The memory that a lone batch will need, told before its packets have been read.
#pragma once

#include <optional>

#include "core/memory/workspace.h"

namespace jp2cuda {

// The frames of a video are much alike. So it is the most that any has needed since their size last changed.
class NeedsForecast {
 public:
  using Needs = Ledger::Workspace::Needs;

  std::optional<Needs> for_batch_of(u64 samples) const {
    const std::lock_guard lock(mutex_);
    return samples == samples_ ? most_ : std::nullopt;
  }

  void learn(u64 samples, Needs needs) {
    const std::lock_guard lock(mutex_);
    if (most_ && samples == samples_) {
      needs.device = std::max(needs.device, most_->device);
      needs.pinned = std::max(needs.pinned, most_->pinned);
      needs.coefficients = std::max(needs.coefficients, most_->coefficients);
    }
    samples_ = samples;
    most_ = needs;
  }

  void forget() {
    const std::lock_guard lock(mutex_);
    most_.reset();
  }

 private:
  mutable std::mutex mutex_;
  u64 samples_ = 0;
  std::optional<Needs> most_;
};

}  // namespace jp2cuda
