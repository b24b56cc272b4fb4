// The one account of an engine's memory. All of these together stay within its budget:
//
//     workspaces   the device and pinned buffers of the batches in flight, at their real sizes
//     tables       layouts, packet indexes and job lists, past kFreeTableBytes
//     held         the inputs and destinations of the pictures in flight
//     cached       buffers kept for reuse, which are freed when the others need the room
//
// No thread blocks here: a coroutine that has to wait for memory is suspended.
#pragma once

#include <atomic>
#include <deque>
#include <memory_resource>
#include <mutex>

#include "core/memory/buffer_pool.h"

namespace jp2cuda {

class Ledger final : public std::pmr::memory_resource, public std::enable_shared_from_this<Ledger> {
 public:
  static constexpr u64 kFreeTableBytes = 32 << 20;

  class Workspace;
  class RetryScope;

  // Without a device it has only the budget and the tables. A cache limit is shared out: three quarters for
  // device memory and one for pinned.
  Ledger(std::shared_ptr<Device> device, u64 budget, std::optional<u64> cache_limit);

  u64 budget() const { return budget_; }
  u64 table_bytes() const { return table_bytes_; }

  // The budget, less what is held.
  u64 working_budget() const { return budget_ - std::min<u64>(held_, budget_); }

  // One thread at a time.
  void set_held(u64 bytes) {
    held_.store(bytes, std::memory_order_relaxed);
    max_held_.store(bytes == 0 ? 0 : std::max<u64>(max_held_, bytes), std::memory_order_relaxed);
  }

  // Memory for the caller, which may outlive the decoder. It is counted as cached once it has come back.
  std::shared_ptr<u8> lend(MemoryKind kind, u64 bytes) {
    return make_loan(kind, bytes, kind == MemoryKind::device);
  }

  // Device memory that only the engine's own work touches. That has ended when it comes back.
  std::shared_ptr<u8> lend_to_engine(u64 bytes) { return make_loan(MemoryKind::device, bytes, false); }

  // Frees the caches, and keeps nothing from here on.
  void close();

  void add_stats(Stats& stats) const;

 private:
  using Buffers = std::vector<Buffer>;

  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override;
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  // A workspace's.
  struct Parts {
    std::unique_ptr<Stream> stream;
    Buffer device;
    Buffer coefficients;
    Buffer pinned;
  };

  // What counts against a workspace's Needs::max_device and max_coefficients.
  struct Claims {
    u64 device = 0;
    u64 coefficients = 0;
  };

  Buffer allocate_buffer(BufferPool& pool, MemoryKind kind, u64 bytes);
  bool free_caches();              // false if they were empty
  Buffers take_back(Parts parts);  // gives those that are not kept
  void defer(Parts parts);
  void reap_deferred();
  std::shared_ptr<u8> make_loan(MemoryKind kind, u64 bytes, bool may_come_back_busy);
  Buffer reuse_loan(MemoryKind kind, u64 bytes);
  void clear_set_aside(std::unique_lock<std::mutex>& lock, Buffer to_free);
  void take_back_loan(MemoryKind kind, Buffer buffer, bool may_be_busy);
  BufferPool& loans_of(MemoryKind kind) { return kind == MemoryKind::device ? device_loans_ : pinned_loans_; }

  // With the mutex held. Buffers that they return must be freed after it is let go.
  void count_deferred(const Parts& parts, bool deferred);
  u64 in_use() const;
  u64 committed() const {
    return in_use() + std::max(coefficients_promised_, coefficients_granted_) - coefficients_granted_;
  }
  u64 room() const { return budget_ - std::min(committed(), budget_); }
  bool would_churn(u64 new_bytes) const;
  u64 idle_bytes() const;
  u64 max_set_aside() const;
  Buffers take_set_aside();
  Buffers evict_down_to(u64 bytes);
  Buffers evict_to_fit() { return evict_down_to(budget_ - std::min(in_use(), budget_)); }

  const std::shared_ptr<Device> device_;
  const u64 budget_;
  std::atomic<u64> table_bytes_ = 0;
  std::atomic<u64> held_ = 0;
  std::atomic<u64> max_held_ = 0;  // since it was last 0

  mutable std::mutex mutex_;
  BufferPool device_pool_;
  BufferPool pinned_pool_;
  BufferPool pinned_loans_;
  BufferPool device_loans_;
  Buffers set_aside_;     // device loans that have come back, but may still be in use
  u64 most_on_loan_ = 0;  // bytes of device memory
  std::vector<std::unique_ptr<Stream>> streams_;
  std::vector<Parts> deferred_;
  bool closed_ = false;

  u64 granted_ = 0;  // to workspaces, besides their coefficients
  u64 coefficients_granted_ = 0;
  u64 coefficients_promised_ = 0;  // the most that an open workspace may ask for
  Claims claims_;
  u32 open_workspaces_ = 0;
  u32 coefficient_holders_ = 0;
  std::deque<Workspace*> waiting_to_open_;
  std::deque<Workspace*> waiting_for_coefficients_;

  u32 attempts_under_way_ = 0;
  u64 attempts_ = 0;
  std::deque<RetryScope*> waiting_to_retry_;
};

}  // namespace jp2cuda
