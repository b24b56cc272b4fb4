#include "core/schedule/shared_queues.h"

#include <map>

#include "core/base/process_mark.h"

namespace jp2cuda {
namespace {

bool sets_limits(const Config& config) {
  return config.max_frames_in_flight || config.max_threads || config.max_memory || config.max_cached_memory;
}

// A queue ends with its last decoder.
struct SharedQueues {
  std::mutex mutex;
  std::map<const void*, std::weak_ptr<JobQueue>> by_context;
};

}  // namespace

std::shared_ptr<JobQueue> queue_for(const Config& config, const std::shared_ptr<Device>& device) {
  if (!device || sets_limits(config)) return std::make_shared<JobQueue>(config, device);
  static const auto* const all = new PerProcess<SharedQueues>;  // decoders may outlive main()
  SharedQueues& shared = all->get();
  const std::lock_guard lock(shared.mutex);
  std::erase_if(shared.by_context, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<JobQueue>& known = shared.by_context[device->properties().context];
  std::shared_ptr<JobQueue> queue = known.lock();
  if (!queue) known = queue = std::make_shared<JobQueue>(config, device);
  return queue;
}

}  // namespace jp2cuda
