// A batch's stream and memory, as the ledger grants them.
#pragma once

#include "core/base/routine.h"
#include "core/base/worker_pool.h"
#include "core/memory/ledger.h"

namespace jp2cuda {

// The coefficients are the largest buffer, and a batch needs them only at its end. So they are granted later
// than the rest, and the ledger keeps room for at least one batch's.
//
// All goes back when the workspace ends, so by then the stream must be idle, unless `may_be_busy` is set: the
// buffers are then held until it says that it is.
class Ledger::Workspace {
 public:
  struct Needs {
    u64 device;
    u64 pinned;
    u64 coefficients;

    // Of all workspaces together, once more than a few have theirs. The card could make no use of more.
    u64 max_device = ~u64(0);
    u64 max_coefficients = ~u64(0);

    u64 total() const { return device + pinned + coefficients; }
  };

  // If it has to wait, or to allocate or free, it goes on on a worker.
  struct Grant : std::suspend_always {
    Workspace& workspace;
    bool await_suspend(std::coroutine_handle<> routine) const { return workspace.ask(routine); }
    void await_resume() const { workspace.take(); }
  };

  Workspace(Ledger& ledger, WorkerPool& workers, const Needs& needs);
  ~Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  // Each is awaited once, in this order, and waits while other workspaces have the room. Each throws
  // Code::out_of_memory if there is too little even without them, in the budget or on the card.
  Grant open() { return {{}, *this}; }
  Grant add_coefficients() { return {{}, *this}; }

  // Gives the buffers back, once the stream is idle. If some are to be freed, it goes on on a worker.
  Routine close();

  bool is_enough_for(const Needs& needs) const {
    return needs.device <= needs_.device && needs.pinned <= needs_.pinned &&
           needs.coefficients <= needs_.coefficients;
  }

  // Whether so many workspaces like it may all have theirs at once.
  bool has_coefficients_for(u64 workspaces) const {
    return workspaces * needs_.coefficients <= needs_.max_coefficients;
  }

  bool is_open() const { return is_open_; }
  Stream& stream() const { return *parts_.stream; }
  u8* device() const { return parts_.device.data(); }
  u8* pinned() const { return parts_.pinned.data(); }
  u8* coefficients() const { return parts_.coefficients.data(); }

  bool may_be_busy = false;

 private:
  struct Choice;

  bool ask(std::coroutine_handle<> routine);
  void take();

  // With the ledger's mutex held.
  std::deque<Workspace*>& queue() const;
  bool try_to_answer() { return granted_ == 0 ? try_to_open() : try_to_add_coefficients(); }
  bool try_to_open();
  bool try_to_add_coefficients();
  u64 bytes_to_open() const;
  void make_room();
  void evict_leftovers(u64 new_bytes);
  Choice choose(BufferPool& pool, u64 bytes, u32 use, u64 room) const;
  u64 carry_out(const Choice& choice, Buffer& buffer);

  Ledger& ledger_;
  WorkerPool& workers_;
  Needs needs_;
  Parts parts_;
  Buffers unwanted_;  // to be freed before it allocates or ends
  u64 granted_ = 0;   // 0 until open() is answered
  u64 coefficients_granted_ = 0;
  Claims claims_;
  bool is_open_ = false;
  bool allocating_ = false;  // it stays set if that fails
  std::coroutine_handle<> waiting_;
};

}  // namespace jp2cuda
