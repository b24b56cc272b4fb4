#include "core/fallback/abandoned_calls.h"

#include <future>
#include <thread>
#include <utility>

#include "core/base/io_threads.h"

namespace jp2cuda {

void AbandonedCalls::run(std::function<void()> call, const std::atomic<bool>& cancelled) const {
  // Whichever comes second of ending and being abandoned finds this set.
  const auto settled = std::make_shared<std::atomic<bool>>(false);
  const auto task = std::make_shared<std::packaged_task<void(std::function<void()>&)>>(
      [](std::function<void()>& work) { std::exchange(work, nullptr)(); });
  std::future<void> outcome = task->get_future();
  start_io([call = std::move(call), task, settled, count = count_]() mutable {
    (*task)(call);
    if (settled->exchange(true)) --*count;
  });
  while (outcome.wait_for(kCancelPollInterval) != std::future_status::ready) {
    if (!cancelled) continue;
    if (!settled->exchange(true)) ++*count_;
    throw_if_cancelled(cancelled);
  }
  outcome.get();
}

void AbandonedCalls::wait(const std::atomic<bool>& cancelled) const {
  while (*count_ > 0) {
    throw_if_cancelled(cancelled);
    std::this_thread::sleep_for(kCancelPollInterval);
  }
}

}  // namespace jp2cuda
