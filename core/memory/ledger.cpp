#include "core/memory/ledger.h"

#include <utility>

#include "core/base/error.h"

namespace jp2cuda {
namespace {

// A stream of small pictures may have this many inputs and outputs on loan.
constexpr u32 kMaxCachedLoans = 4096;

}  // namespace

Ledger::Ledger(std::shared_ptr<Device> device, u64 budget, std::optional<u64> cache_limit)
    : device_(std::move(device)),
      budget_(budget),
      device_pool_(BufferPool::Fit::best, {cache_limit ? *cache_limit / 4 * 3 : budget}),
      pinned_pool_(BufferPool::Fit::best, {cache_limit ? *cache_limit / 4 : budget}),
      pinned_loans_(BufferPool::Fit::first,
                    {std::min(cache_limit.value_or(budget), budget) / 4, kMaxCachedLoans}),
      device_loans_(BufferPool::Fit::best, {budget / 8, kMaxCachedLoans}) {}

u64 Ledger::in_use() const {
  return granted_ + coefficients_granted_ + held_ + std::max<u64>(table_bytes_, kFreeTableBytes) -
         kFreeTableBytes;
}

// Whether allocating these would soon evict a buffer that is still wanted. Freeing one stalls the whole card,
// so it is better to wait for a buffer to come back.
bool Ledger::would_churn(u64 new_bytes) const {
  if (new_bytes == 0) return false;
  const u64 held = held_;
  return in_use() + std::max<u64>(max_held_, held) - held + device_pool_.recent_bytes() +
             pinned_pool_.recent_bytes() + new_bytes >
         budget_;
}

u64 Ledger::idle_bytes() const {
  u64 bytes = device_loans_.stats().deferred_bytes;
  for (const BufferPool* pool : {&pinned_loans_, &device_loans_, &device_pool_, &pinned_pool_}) {
    bytes += pool->stats().cached_bytes;
  }
  return bytes;
}

// Loans go first: the caller has its own pools in front of ours.
Ledger::Buffers Ledger::evict_down_to(u64 bytes) {
  if (idle_bytes() <= bytes) return {};
  Buffers evicted = take_set_aside();
  for (const Buffer& buffer : evicted) device_loans_.discard(buffer);
  for (BufferPool* pool : {&pinned_loans_, &device_loans_, &device_pool_, &pinned_pool_}) {
    while (idle_bytes() > bytes && pool->stats().cached_bytes > 0) evicted.push_back(pool->evict_oldest());
  }
  return evicted;
}

// Tables are small and many, so the budget is looked at only each time they have grown past a step.
void* Ledger::do_allocate(std::size_t bytes, std::size_t alignment) {
  constexpr u64 kStep = 256 << 10;
  const u64 tables = table_bytes_ += bytes;
  try {
    if (tables > kFreeTableBytes && tables / kStep != (tables - bytes) / kStep) {
      Buffers evicted;
      const std::lock_guard lock(mutex_);
      if (committed() > budget_) {
        fail(Code::out_of_memory, "the frame needs over ", tables, " bytes for its index, and max-memory is ",
             budget_);
      }
      evicted = evict_to_fit();
    }
    return std::pmr::new_delete_resource()->allocate(bytes, alignment);
  } catch (...) {
    table_bytes_ -= bytes;
    throw;
  }
}

void Ledger::do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) {
  std::pmr::new_delete_resource()->deallocate(memory, bytes, alignment);
  table_bytes_ -= bytes;
}

// If the card or the host is short of memory, the caches are given up.
Buffer Ledger::allocate_buffer(BufferPool& pool, MemoryKind kind, u64 bytes) {
  for (;;) {
    try {
      Buffer buffer(device_, kind, bytes);
      const std::lock_guard lock(mutex_);
      pool.adopt(buffer);
      return buffer;
    } catch (const std::exception&) {
      if (current_failure().code != Code::out_of_memory || !free_caches()) throw;
    }
  }
}

bool Ledger::free_caches() {
  Buffers evicted;
  const std::lock_guard lock(mutex_);
  evicted = evict_down_to(0);
  return !evicted.empty();
}

Ledger::Buffers Ledger::take_back(Parts parts) {
  Buffers dropped;
  const std::lock_guard lock(mutex_);
  const auto give_back = [&](BufferPool& pool, Buffer& buffer) {
    std::ranges::move(pool.give_back(std::move(buffer)), std::back_inserter(dropped));
  };
  give_back(device_pool_, parts.device);
  give_back(device_pool_, parts.coefficients);
  give_back(pinned_pool_, parts.pinned);
  if (parts.stream) streams_.push_back(std::move(parts.stream));
  return dropped;
}

void Ledger::defer(Parts parts) {
  const std::lock_guard lock(mutex_);
  count_deferred(parts, true);
  deferred_.push_back(std::move(parts));
}

void Ledger::count_deferred(const Parts& parts, bool deferred) {
  device_pool_.count_deferred(parts.device, deferred);
  device_pool_.count_deferred(parts.coefficients, deferred);
  pinned_pool_.count_deferred(parts.pinned, deferred);
}

// A stream that still fails means that the context is lost, and so it throws. Taking more memory for each new
// frame would then only pile it up.
void Ledger::reap_deferred() {
  std::unique_lock lock(mutex_);
  for (std::size_t i = 0; i < deferred_.size();) {
    if (!deferred_[i].stream->idle()) {
      ++i;
      continue;
    }
    Parts parts = std::move(deferred_[i]);
    deferred_.erase(deferred_.begin() + i64(i));
    count_deferred(parts, false);
    lock.unlock();
    take_back(std::move(parts));
    lock.lock();
  }
}

void Ledger::close() {
  Buffers evicted;
  std::vector<std::unique_ptr<Stream>> streams;
  const std::lock_guard lock(mutex_);
  closed_ = true;
  evicted = evict_down_to(0);
  streams.swap(streams_);
}

void Ledger::add_stats(Stats& stats) const {
  const std::lock_guard lock(mutex_);
  stats.device = device_pool_.stats();
  stats.pinned = pinned_pool_.stats();
}

}  // namespace jp2cuda
