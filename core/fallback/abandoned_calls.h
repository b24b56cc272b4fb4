// Cancelling work that cannot be interrupted. A long call into OpenJPEG runs on an I/O thread, and a
// frame that is cancelled leaves that thread to end by itself.
#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "core/base/error.h"

namespace jp2cuda {

// A decoder has one. The calls may outlive it.
class AbandonedCalls {
 public:
  // Runs `call`, and rethrows its failure. Once cancelled, it throws without waiting: `call` must own all
  // that it uses.
  void run(std::function<void()> call, const std::atomic<bool>& cancelled) const;

  // Waits until the abandoned calls have freed their memory, which max-memory still has to cover.
  void wait(const std::atomic<bool>& cancelled) const;

 private:
  std::shared_ptr<std::atomic<int>> count_ = std::make_shared<std::atomic<int>>(0);
};

}  // namespace jp2cuda
