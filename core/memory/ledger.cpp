#include "core/memory/ledger.h"

#include <array>
#include <utility>

#include "core/base/error.h"
#include "core/base/host.h"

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
      loan_pool_(BufferPool::Fit::first,
                 {std::min(cache_limit.value_or(budget), budget) / 4, kMaxCachedLoans}) {}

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

// Loans go first: the caller has its own pools in front of ours.
Ledger::Buffers Ledger::evict_down_to(u64 cached_bytes) {
  const std::array pools{&loan_pool_, &device_pool_, &pinned_pool_};
  u64 cached = 0;
  for (const BufferPool* pool : pools) cached += pool->stats().cached_bytes;
  Buffers evicted;
  for (BufferPool* pool : pools) {
    while (cached > cached_bytes && pool->stats().cached_bytes > 0) {
      cached -= evicted.emplace_back(pool->evict_oldest()).size();
    }
  }
  return evicted;
}

void* Ledger::do_allocate(std::size_t bytes, std::size_t alignment) {
  const u64 tables = table_bytes_ += bytes;
  try {
    if (tables > kFreeTableBytes) {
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

std::shared_ptr<u8> Ledger::lend(u64 bytes) {
  struct Loan {
    std::shared_ptr<Ledger> ledger;
    Buffer buffer;
    ProcessMark process;

    ~Loan() { process.is_inherited() ? buffer.abandon() : ledger->take_back_loan(std::move(buffer)); }
  };

  const auto loan = std::make_shared<Loan>();
  loan->ledger = shared_from_this();
  bytes = BufferPool::size_class(bytes);
  {
    const std::lock_guard lock(mutex_);
    loan->buffer = loan_pool_.reuse(bytes, 2 * bytes);
  }
  if (!loan->buffer) loan->buffer = allocate_buffer(loan_pool_, MemoryKind::pinned, bytes);
  return {loan, loan->buffer.data()};
}

void Ledger::take_back_loan(Buffer buffer) {
  Buffers dropped;
  const std::lock_guard lock(mutex_);
  if (closed_ || in_use() + device_pool_.stats().cached_bytes + pinned_pool_.stats().cached_bytes +
                         loan_pool_.stats().cached_bytes + buffer.size() >
                     budget_) {
    loan_pool_.discard(buffer);
    dropped.push_back(std::move(buffer));
  } else {
    dropped = loan_pool_.give_back(std::move(buffer));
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
