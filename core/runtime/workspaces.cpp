#include "core/runtime/workspaces.h"

#include <array>
#include <utility>

#include "core/codestream/error.h"

namespace jp2cuda {

Workspaces::Workspaces(std::shared_ptr<Device> device, u64 budget, std::optional<u64> cache_limit)
    : device_(std::move(device)),
      budget_(budget),
      device_pool_(BufferPool::Fit::best, {cache_limit ? *cache_limit / 4 * 3 : budget}),
      pinned_pool_(BufferPool::Fit::first, {cache_limit ? *cache_limit / 4 : budget}) {}

Workspace Workspaces::acquire(u64 device_bytes, u64 pinned_bytes) {
  device_bytes = BufferPool::size_class(device_bytes);
  pinned_bytes = BufferPool::size_class(pinned_bytes);
  if (device_bytes + pinned_bytes > budget_) {
    fail(Code::out_of_memory, "the frame needs ", device_bytes + pinned_bytes,
         " bytes at once, and max-memory is ", budget_);
  }
  reap_deferred();
  for (;;) {
    const u64 releases_seen = releases_;
    Workspace workspace = reserve(device_bytes, pinned_bytes);
    try {
      complete(workspace, device_bytes, pinned_bytes);
      return workspace;
    } catch (const std::exception&) {
      const bool short_of_memory = current_failure().code == Code::out_of_memory;
      if (!short_of_memory) {
        release(std::move(workspace));
        throw;
      }
      if (!make_room(std::move(workspace), releases_seen)) throw;
    }
  }
}

// Takes the frame's share of the budget, and whatever can be reused.
Workspace Workspaces::reserve(u64 device_bytes, u64 pinned_bytes) {
  std::unique_lock lock(mutex_);
  released_.wait(lock, [&] { return reserved_ + device_bytes + pinned_bytes <= budget_; });
  Workspace workspace;
  workspace.reserved = device_bytes + pinned_bytes;
  const auto reuse = [&](BufferPool& pool, u64 bytes) {
    Buffer buffer = pool.reuse(bytes, bytes + std::min(bytes, budget_ - reserved_ - workspace.reserved));
    if (buffer) workspace.reserved += buffer.size() - bytes;
    return buffer;
  };
  workspace.device = reuse(device_pool_, device_bytes);
  workspace.pinned = reuse(pinned_pool_, pinned_bytes);
  reserved_ += workspace.reserved;
  if (!streams_.empty()) {
    workspace.stream = std::move(streams_.back());
    streams_.pop_back();
  }
  return workspace;
}

// Makes what could not be reused.
void Workspaces::complete(Workspace& workspace, u64 device_bytes, u64 pinned_bytes) {
  const auto allocate = [&](Buffer& buffer, BufferPool& pool, MemoryKind kind, u64 bytes) {
    if (buffer) return;
    buffer = Buffer(device_, kind, bytes);
    const std::lock_guard lock(mutex_);
    pool.adopt(buffer);
  };
  allocate(workspace.device, device_pool_, MemoryKind::device, device_bytes);
  allocate(workspace.pinned, pinned_pool_, MemoryKind::pinned, pinned_bytes);
  if (!workspace.stream) workspace.stream = device_->create_stream();
}

// The card is short of memory. Frees the caches, or else waits for a frame that is running to end.
// False if nothing has come back since the attempt began, and nothing will.
bool Workspaces::make_room(Workspace failed, u64 releases_seen) {
  std::unique_lock lock(mutex_);
  std::array evicted{device_pool_.evict_all(), pinned_pool_.evict_all()};
  const bool freed = !evicted[0].empty() || !evicted[1].empty();
  device_pool_.discard(failed.device);
  pinned_pool_.discard(failed.pinned);
  const u64 share = failed.reserved;
  lock.unlock();
  evicted = {};
  failed = {};
  end_reservation(share, freed);
  lock.lock();
  released_.wait(lock, [&] { return releases_ != releases_seen || reserved_ == 0; });
  return releases_ != releases_seen;
}

void Workspaces::release(Workspace workspace) {
  std::unique_lock lock(mutex_);
  std::array dropped{device_pool_.give_back(std::move(workspace.device)),
                     pinned_pool_.give_back(std::move(workspace.pinned))};
  if (workspace.stream) streams_.push_back(std::move(workspace.stream));
  lock.unlock();
  dropped = {};
  end_reservation(workspace.reserved, true);
}

// Only once the buffers are really freed. A frame that found the card full, and no share taken, would give
// up.
void Workspaces::end_reservation(u64 share, bool memory_came_back) {
  const std::lock_guard lock(mutex_);
  reserved_ -= share;
  releases_ += memory_came_back;
  released_.notify_all();
}

// Its share of the budget is given up at once: a dead stream must not make later frames wait for ever.
void Workspaces::release_when_idle(Workspace workspace) {
  const std::lock_guard lock(mutex_);
  device_pool_.count_deferred(workspace.device, true);
  pinned_pool_.count_deferred(workspace.pinned, true);
  reserved_ -= std::exchange(workspace.reserved, 0);
  deferred_.push_back(std::move(workspace));
  released_.notify_all();
}

// A stream that still fails means that the context is lost. Taking more memory for each new frame would then
// only pile it up.
void Workspaces::reap_deferred() {
  std::unique_lock lock(mutex_);
  for (std::size_t i = 0; i < deferred_.size();) {
    if (!deferred_[i].stream->idle()) {
      ++i;
      continue;
    }
    Workspace workspace = std::move(deferred_[i]);
    deferred_.erase(deferred_.begin() + i64(i));
    device_pool_.count_deferred(workspace.device, false);
    pinned_pool_.count_deferred(workspace.pinned, false);
    lock.unlock();
    release(std::move(workspace));
    lock.lock();
  }
}

void Workspaces::add_stats(Stats& stats) const {
  const std::lock_guard lock(mutex_);
  stats.device = device_pool_.stats();
  stats.pinned = pinned_pool_.stats();
}

}  // namespace jp2cuda
