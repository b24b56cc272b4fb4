// Memory that a caller keeps for as long as it likes: pinned inputs and frames, and a tensor's device memory.
//
// When a device buffer comes back, the caller's kernels may still be queued on it, in streams that we do not
// know. So it is set aside until we have waited for the whole device. That is slow, and is done only once
// enough buffers have gathered to share its cost.
#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "core/base/process_mark.h"
#include "core/memory/ledger.h"

namespace jp2cuda {
namespace {

// To wait for the device drains the pipeline, which takes about as long as all that is in flight. So it
// happens only once in several times that much.
constexpr u64 kRounds = 3;

}  // namespace

std::shared_ptr<u8> Ledger::make_loan(MemoryKind kind, u64 bytes, bool may_come_back_busy) {
  struct Loan {
    std::shared_ptr<Ledger> ledger;
    MemoryKind kind;
    bool may_be_busy;
    Buffer buffer;
    ProcessMark process;

    ~Loan() {
      process.is_inherited() ? buffer.abandon()
                             : ledger->take_back_loan(kind, std::move(buffer), may_be_busy);
    }
  };

  const auto loan = std::make_shared<Loan>();
  loan->ledger = shared_from_this();
  loan->kind = kind;
  loan->may_be_busy = may_come_back_busy;
  bytes = BufferPool::size_class(bytes);
  loan->buffer = reuse_loan(kind, bytes);
  if (!loan->buffer) loan->buffer = allocate_buffer(loans_of(kind), kind, bytes);
  return {loan, loan->buffer.data()};
}

u64 Ledger::max_set_aside() const {
  constexpr u64 kMinBytes = 1 << 30;
  return std::min(budget_ / 8, std::max(kMinBytes, kRounds * most_on_loan_));
}

Buffer Ledger::reuse_loan(MemoryKind kind, u64 bytes) {
  constexpr std::size_t kEnoughSmall = 64;
  std::unique_lock lock(mutex_);
  if (kind == MemoryKind::pinned) return pinned_loans_.reuse(bytes, 2 * bytes);
  const PoolStats& pool = device_loans_.stats();
  most_on_loan_ = std::max(most_on_loan_, pool.used_bytes);
  if (Buffer buffer = device_loans_.reuse(bytes, 2 * bytes); buffer || set_aside_.empty()) return buffer;
  const bool enough = (set_aside_.size() >= kEnoughSmall && pool.deferred_bytes >= kRounds * most_on_loan_) ||
                      pool.deferred_bytes + bytes > max_set_aside();
  if (!enough) return {};
  clear_set_aside(lock, {});
  return device_loans_.reuse(bytes, 2 * bytes);
}

// Freeing any memory waits for the work that may use them, and then they are cached. Without a byte to spare,
// they are freed themselves.
void Ledger::clear_set_aside(std::unique_lock<std::mutex>& lock, Buffer to_free) {
  Buffers buffers = take_set_aside();
  Buffers dropped;
  lock.unlock();
  const bool has_waited =
      to_free || status_of([&] { to_free = Buffer(device_, MemoryKind::device, 1); }).ok();
  to_free = {};
  lock.lock();
  for (Buffer& buffer : buffers) {
    if (has_waited && !closed_) {
      std::ranges::move(device_loans_.give_back(std::move(buffer)), std::back_inserter(dropped));
    } else {
      device_loans_.discard(dropped.emplace_back(std::move(buffer)));
    }
  }
  while (device_loans_.stats().cached_bytes > max_set_aside()) {
    dropped.push_back(device_loans_.evict_oldest());
  }
  lock.unlock();
  dropped.clear();
  lock.lock();
}

Ledger::Buffers Ledger::take_set_aside() {
  for (const Buffer& buffer : set_aside_) device_loans_.count_deferred(buffer, false);
  return std::exchange(set_aside_, {});
}

// A buffer that is not kept is freed on the way out, and that waits for the device too.
void Ledger::take_back_loan(MemoryKind kind, Buffer buffer, bool may_be_busy) {
  if (!buffer) return;
  Buffers dropped;
  std::unique_lock lock(mutex_);
  if (closed_ || in_use() + idle_bytes() + buffer.size() > budget_) {
    loans_of(kind).discard(buffer);
    dropped.push_back(std::move(buffer));
  } else if (may_be_busy && device_loans_.stats().deferred_bytes + buffer.size() > max_set_aside()) {
    device_loans_.discard(buffer);
    clear_set_aside(lock, std::move(buffer));
  } else if (may_be_busy) {
    device_loans_.count_deferred(buffer, true);
    set_aside_.push_back(std::move(buffer));
  } else {
    dropped = loans_of(kind).give_back(std::move(buffer));
  }
}

}  // namespace jp2cuda
