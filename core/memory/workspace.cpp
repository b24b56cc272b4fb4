#include "core/memory/workspace.h"

#include <utility>

#include "core/base/error.h"
#include "core/base/tuning.h"

namespace jp2cuda {
namespace {

constexpr u32 kForCoefficients = 1;  // a Buffer::use

}  // namespace

// Where one of the buffers is to come from.
struct Ledger::Workspace::Choice {
  BufferPool& pool;
  u64 bytes;
  u32 use;
  u64 cached = 0;  // the size of a buffer to reuse, or if it is too small, to replace

  u64 growth() const { return bytes - std::min(cached, bytes); }

  // A buffer that larger pictures have left must not keep small ones from filling the card.
  u64 claim() const { return std::clamp(cached, bytes, 2 * bytes); }
};

Ledger::Workspace::Workspace(Ledger& ledger, WorkerPool& workers, const Needs& needs)
    : ledger_(ledger), workers_(workers), needs_(needs) {
  for (u64* bytes : {&needs_.device, &needs_.pinned, &needs_.coefficients}) {
    *bytes = BufferPool::size_class(*bytes);
  }
  ledger_.reap_deferred();
}

// The grant ends only once the buffers that are not kept have really been freed. For those that are deferred
// it ends at once: a dead stream must not starve later frames for ever.
Ledger::Workspace::~Workspace() {
  if (granted_ == 0) return;
  if (may_be_busy) {
    ledger_.defer(std::move(parts_));
  } else if (parts_.device || parts_.pinned || parts_.stream) {
    ledger_.take_back(std::move(parts_));
  }
  unwanted_.clear();
  if (allocating_) ledger_.free_caches();  // or else a smaller batch would reuse these, and fail again
  const std::lock_guard lock(ledger_.mutex_);
  ledger_.granted_ -= granted_;
  ledger_.claims_.device -= claims_.device;
  ledger_.claims_.coefficients -= claims_.coefficients;
  ledger_.coefficients_granted_ -= coefficients_granted_;
  ledger_.coefficient_holders_ -= coefficients_granted_ > 0;
  if (--ledger_.open_workspaces_ == 0) ledger_.coefficients_promised_ = 0;
  for (auto* waiting : {&ledger_.waiting_for_coefficients_, &ledger_.waiting_to_open_}) {
    for (; !waiting->empty() && waiting->front()->try_to_answer(); waiting->pop_front()) {
      workers_.post(waiting->front()->waiting_);
    }
  }
}

Routine Ledger::Workspace::close() {
  unwanted_ = ledger_.take_back(std::exchange(parts_, {}));
  if (!unwanted_.empty()) co_await workers_.turn();
}

std::deque<Ledger::Workspace*>& Ledger::Workspace::queue() const {
  return granted_ == 0 ? ledger_.waiting_to_open_ : ledger_.waiting_for_coefficients_;
}

// Returns whether it has to wait. Requests are answered in their order.
bool Ledger::Workspace::ask(std::coroutine_handle<> routine) {
  const std::lock_guard lock(ledger_.mutex_);
  if (!queue().empty() || !try_to_answer()) {
    waiting_ = routine;
    queue().push_back(this);
    return true;
  }
  // It opens on a worker, but may ask for its coefficients on the watcher's thread.
  if (!is_open_ || (parts_.coefficients && unwanted_.empty())) return false;
  workers_.post(routine);
  return true;
}

u64 Ledger::Workspace::bytes_to_open() const {
  const u64 kept = std::max(ledger_.coefficients_promised_, ledger_.coefficients_granted_);
  return needs_.device + needs_.pinned + std::max(needs_.coefficients, kept) - kept;
}

// `room` is what is left beside `bytes`. A cached buffer may be twice as large as it need be, or take a
// quarter of that, so pictures of mixed sizes soon allocate nothing. If there is no room for one more, the
// nearest must do.
Ledger::Workspace::Choice Ledger::Workspace::choose(BufferPool& pool, u64 bytes, u32 use, u64 room) const {
  const u64 nearest = pool.nearest_size(bytes, use);
  const bool suits = nearest >= bytes && nearest - bytes <= std::max(std::min(bytes, room), room / 4);
  return {pool, bytes, use, suits || (nearest <= bytes + room && ledger_.would_churn(bytes)) ? nearest : 0};
}

// Returns the bytes to book.
u64 Ledger::Workspace::carry_out(const Choice& choice, Buffer& buffer) {
  if (choice.cached >= choice.bytes) {
    buffer = choice.pool.reuse(choice.cached, choice.cached, choice.use);
  } else if (choice.cached > 0) {
    unwanted_.push_back(choice.pool.evict(choice.cached, choice.use));
  }
  return std::max(choice.bytes, choice.cached);
}

void Ledger::Workspace::make_room() {
  std::ranges::move(ledger_.evict_to_fit(), std::back_inserter(unwanted_));
}

// A flow begins with smaller batches. If the pool would outgrow what the card can use, their buffers go.
void Ledger::Workspace::evict_leftovers(u64 new_bytes) {
  BufferPool& pool = ledger_.device_pool_;
  if (pool.stats().used_bytes + pool.stats().cached_bytes + new_bytes <= needs_.max_device) return;
  std::ranges::move(pool.evict_smaller(new_bytes / 4), std::back_inserter(unwanted_));
}

// With no other workspace to wait for, the answer may be no.
bool Ledger::Workspace::try_to_open() {
  const bool alone = ledger_.open_workspaces_ == 0;
  if (bytes_to_open() > ledger_.room()) return alone;
  const u64 room = ledger_.room() - bytes_to_open();
  const Choice pinned = choose(ledger_.pinned_pool_, needs_.pinned, 0, room / 2);
  const Choice device = choose(ledger_.device_pool_, needs_.device, 0,
                               room + pinned.bytes - std::max(pinned.bytes, pinned.cached));
  if (!alone && ledger_.would_churn(device.growth() + pinned.growth())) return false;
  if (ledger_.open_workspaces_ >= tuning::kMinUsefulClassicFrames &&
      ledger_.claims_.device + device.bytes > needs_.max_device) {
    return false;
  }

  granted_ = carry_out(device, parts_.device) + carry_out(pinned, parts_.pinned);
  if (!parts_.device) evict_leftovers(device.bytes);
  if (!ledger_.streams_.empty()) {
    parts_.stream = std::move(ledger_.streams_.back());
    ledger_.streams_.pop_back();
  }
  ledger_.granted_ += granted_;
  claims_.device = device.claim();
  ledger_.claims_.device += claims_.device;
  ledger_.coefficients_promised_ = std::max(ledger_.coefficients_promised_, needs_.coefficients);
  ++ledger_.open_workspaces_;
  make_room();
  return true;
}

bool Ledger::Workspace::try_to_add_coefficients() {
  const u32 holders = ledger_.coefficient_holders_;
  const u64 after = ledger_.in_use() + needs_.coefficients;
  const Choice choice = choose(ledger_.device_pool_, needs_.coefficients, kForCoefficients,
                               ledger_.budget_ - std::min(after, ledger_.budget_));
  if (holders > 0 && (after > ledger_.budget_ || ledger_.would_churn(choice.growth()))) return false;
  if (holders > 1 && ledger_.claims_.coefficients + choice.bytes > needs_.max_coefficients) return false;

  coefficients_granted_ = carry_out(choice, parts_.coefficients);
  ledger_.coefficients_granted_ += coefficients_granted_;
  claims_.coefficients = choice.claim();
  ledger_.claims_.coefficients += claims_.coefficients;
  ++ledger_.coefficient_holders_;
  make_room();
  return true;
}

// Allocates what has been granted and could not be reused.
void Ledger::Workspace::take() {
  if (granted_ == 0) {
    const std::lock_guard lock(ledger_.mutex_);
    fail(Code::out_of_memory, "the frame needs ", ledger_.committed() + bytes_to_open(),
         " bytes at once, and max-memory is ", ledger_.budget_);
  }
  unwanted_.clear();
  allocating_ = true;
  if (!parts_.device) {
    parts_.device = ledger_.allocate_buffer(ledger_.device_pool_, MemoryKind::device, needs_.device);
  }
  if (!parts_.pinned) {
    parts_.pinned = ledger_.allocate_buffer(ledger_.pinned_pool_, MemoryKind::pinned, needs_.pinned);
  }
  if (!parts_.stream) parts_.stream = ledger_.device_->create_stream();
  if (coefficients_granted_ > 0 && !parts_.coefficients) {
    parts_.coefficients =
        ledger_.allocate_buffer(ledger_.device_pool_, MemoryKind::device, needs_.coefficients);
    parts_.coefficients.use = kForCoefficients;
  }
  allocating_ = false;
  is_open_ = true;
}

}  // namespace jp2cuda
