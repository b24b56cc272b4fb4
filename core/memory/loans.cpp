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

std::shared_ptr<u8> Ledger::lend(MemoryKind kind, u64 bytes) {
  struct Loan {
    std::shared_ptr<Ledger> ledger;
    MemoryKind kind;
    Buffer buffer;
    ProcessMark process;

    ~Loan() { process.is_inherited() ? buffer.abandon() : ledger->take_back_loan(kind, std::move(buffer)); }
  };

  const auto loan = std::make_shared<Loan>();
  loan->ledger = shared_from_this();
  loan->kind = kind;
  bytes = BufferPool::size_class(bytes);
  loan->buffer = reuse_loan(kind, bytes);
  if (!loan->buffer) loan->buffer = allocate_buffer(loans_of(kind), kind, bytes);
  return {loan, loan->buffer.data()};
}

Buffer Ledger::reuse_loan(MemoryKind kind, u64 bytes) {
  constexpr std::size_t kMaxSetAside = 64;
  Buffers dropped;
  std::unique_lock lock(mutex_);
  if (Buffer buffer = loans_of(kind).reuse(bytes, 2 * bytes); buffer || kind == MemoryKind::pinned) {
    return buffer;
  }
  const bool enough =
      set_aside_.size() >= kMaxSetAside || device_loans_.stats().deferred_bytes + bytes > max_idle_loans_;
  if (set_aside_.empty() || !enough) return {};

  Buffers buffers = take_set_aside();
  lock.unlock();
  // Freeing any memory waits for the work that may use them. Without a byte to spare, they are freed
  // themselves.
  const bool has_waited = status_of([&] { Buffer(device_, kind, 1); }).ok();
  lock.lock();
  for (Buffer& buffer : buffers) {
    if (has_waited) {
      std::ranges::move(device_loans_.give_back(std::move(buffer)), std::back_inserter(dropped));
    } else {
      device_loans_.discard(dropped.emplace_back(std::move(buffer)));
    }
  }
  return device_loans_.reuse(bytes, 2 * bytes);
}

Ledger::Buffers Ledger::take_set_aside() {
  for (const Buffer& buffer : set_aside_) device_loans_.count_deferred(buffer, false);
  return std::exchange(set_aside_, {});
}

// A buffer that is not kept is freed on the way out, and that waits for the device too.
void Ledger::take_back_loan(MemoryKind kind, Buffer buffer) {
  if (!buffer) return;
  Buffers dropped;
  const std::lock_guard lock(mutex_);
  const bool on_device = kind == MemoryKind::device;
  if (closed_ || in_use() + idle_bytes() + buffer.size() > budget_ ||
      (on_device && device_loans_.stats().deferred_bytes + buffer.size() > max_idle_loans_)) {
    loans_of(kind).discard(buffer);
    dropped.push_back(std::move(buffer));
  } else if (on_device) {
    device_loans_.count_deferred(buffer, true);
    set_aside_.push_back(std::move(buffer));
  } else {
    dropped = pinned_loans_.give_back(std::move(buffer));
  }
}

}  // namespace jp2cuda
