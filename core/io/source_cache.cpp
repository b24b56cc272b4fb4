#include "core/io/source_cache.h"

#include <algorithm>
#include <condition_variable>
#include <list>
#include <mutex>

#include "core/base/error.h"

namespace jp2cuda {
namespace {

// Both are in order.
bool ranges_overlap(std::span<const ByteRange> some, std::span<const ByteRange> others) {
  return std::ranges::any_of(some, [&](const ByteRange& range) {
    const auto next = std::ranges::upper_bound(others, range.offset, {}, end_of);
    return next != others.end() && next->offset < end_of(range);
  });
}

}  // namespace

// One mutex guards all the caches, since each may evict from the others.
struct SourceCache::State {
  struct All {
    std::mutex mutex;
    std::list<State*> caches;  // the longest unused first
    u64 bytes = 0;
  };

  struct Object {
    std::shared_ptr<void> object;
    u64 bytes = 0;
    u64 last_user = 0;
  };

  static All& of_process() {
    static const auto* const all = new PerProcess<All>;  // images may outlive main()
    return all->get();
  }

  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    const std::lock_guard lock(all.mutex);
    all.bytes -= counted_bytes;
    if (place) all.caches.erase(*place);
  }

  // Only caches that hold something are listed.
  void recount() {
    all.bytes -= counted_bytes;
    counted_bytes = runs.bytes() + object_bytes;
    all.bytes += counted_bytes;
    if (!place && counted_bytes > 0) place = all.caches.insert(all.caches.end(), this);
    if (place && counted_bytes == 0) all.caches.erase(*std::exchange(place, std::nullopt));
  }

  // What one user had last goes together, so an object does not outlast the bytes that it points into.
  void shrink_to(u64 max_bytes, bool keep_latest) {
    std::map<u64, u64> by_user = runs.bytes_by_last_user();
    for (const auto& [key, kept] : objects) by_user[kept.last_user] += kept.bytes;
    if (keep_latest && !by_user.empty()) by_user.erase(std::prev(by_user.end()));
    u64 last_dropped = 0;
    u64 left = counted_bytes;
    for (auto next = by_user.begin(); next != by_user.end() && left > max_bytes; ++next) {
      last_dropped = next->first;
      left -= next->second;
    }
    runs.drop_up_to(last_dropped);
    std::erase_if(objects, [&](const auto& entry) {
      if (entry.second.last_user > last_dropped) return false;
      object_bytes -= entry.second.bytes;
      return true;
    });
    recount();
  }

  // Evicting an eighth more than it must leaves the next few calls nothing to do.
  void note_use(u64 max_bytes) {
    recount();
    if (place) all.caches.splice(all.caches.end(), all.caches, *place);
    while (all.bytes > max_bytes) {
      State& oldest = *all.caches.front();
      const u64 excess = all.bytes - max_bytes + max_bytes / 8;
      oldest.shrink_to(oldest.counted_bytes - std::min(excess, oldest.counted_bytes), false);
    }
  }

  All& all = of_process();
  std::optional<std::list<State*>::iterator> place;
  u64 counted_bytes = 0;

  HeldBytes runs;
  std::map<u64, Object> objects;
  u64 object_bytes = 0;

  std::list<std::vector<ByteRange>> being_read;
  std::condition_variable read_ended;
  u64 users_so_far = 0;
  u64 job_users = 0;
};

SourceCache::SourceCache() = default;
SourceCache::~SourceCache() = default;

u64 SourceCache::total_bytes() {
  State::All& all = State::of_process();
  const std::lock_guard lock(all.mutex);
  return all.bytes;
}

SourceCache::User::User(const SourceCache& cache, const Bounds& bounds, bool shares_job)
    : state_(cache.state_.get()), bounds_(bounds), shares_job_(shares_job) {
  const std::lock_guard lock(state_.all.mutex);
  number_ = ++state_.users_so_far;
  state_.job_users += shares_job_;
}

// Without the memory to choose what goes, that is left to the next user.
SourceCache::User::~User() {
  const std::lock_guard lock(state_.all.mutex);
  state_.job_users -= shares_job_;
  if (state_.job_users > 0 || state_.counted_bytes <= bounds_.idle) return;
  static_cast<void>(status_of([&] { state_.shrink_to(bounds_.idle / 8 * 7, true); }));
}

// A user waits only while it is reading nothing, so two cannot wait for each other.
void SourceCache::User::fill(HeldBytes& held, std::span<const ByteRange> wanted, const Plan& plan,
                             const Read& read, const std::atomic<bool>& cancelled) const {
  std::unique_lock lock(state_.all.mutex);
  std::vector<ByteRange> ranges;
  const auto collides = [&](const std::vector<ByteRange>& others) { return ranges_overlap(ranges, others); };
  for (;;) {
    for (const ByteRange& range : wanted) state_.runs.share(range, held, number_);
    ranges = plan();
    if (std::ranges::none_of(state_.being_read, collides)) break;
    throw_if_cancelled(cancelled);
    state_.read_ended.wait_for(lock, kCancelPollInterval);
  }
  if (ranges.empty()) return state_.note_use(bounds_.of_process);

  const auto own = state_.being_read.insert(state_.being_read.end(), ranges);
  lock.unlock();
  const Result<std::vector<SharedBytes>> runs = guarded([&] { return read(ranges); });
  lock.lock();
  state_.being_read.erase(own);
  state_.read_ended.notify_all();
  check(runs.status());
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    held.add(ranges[i].offset, (*runs)[i]);
    state_.runs.add(ranges[i].offset, (*runs)[i], number_);
  }
  state_.note_use(bounds_.of_process);
}

std::shared_ptr<void> SourceCache::User::find_or_add(u64 key, std::shared_ptr<void> fresh) const {
  const std::lock_guard lock(state_.all.mutex);
  State::Object& kept = state_.objects.try_emplace(key, State::Object{std::move(fresh)}).first->second;
  kept.last_user = std::max(kept.last_user, number_);
  return kept.object;
}

void SourceCache::User::set_size(u64 key, u64 bytes) const {
  const std::lock_guard lock(state_.all.mutex);
  const auto kept = state_.objects.find(key);
  if (kept == state_.objects.end()) return;
  state_.object_bytes += bytes - std::exchange(kept->second.bytes, bytes);
  state_.note_use(bounds_.of_process);
}

}  // namespace jp2cuda
