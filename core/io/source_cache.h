// What an open image keeps for its next windows: the bytes that were read last, and objects made from them.
#pragma once

#include <functional>
#include <span>

#include "core/base/process_mark.h"
#include "core/io/held_bytes.h"

namespace jp2cuda {

// It takes no memory until it is used. What was used longest ago is dropped first.
class SourceCache {
  struct State;

 public:
  struct Bounds {
    u64 of_process;  // for all its caches together
    u64 idle;        // for this one between jobs, unless its last user had more
  };

  // One request's access, from any threads. The cache must outlive it.
  class User {
   public:
    using Plan = std::function<std::vector<ByteRange>()>;
    using Read = std::function<std::vector<SharedBytes>(std::span<const ByteRange>)>;

    // Bounds::idle does not apply while a user `shares_job` with others of the same image.
    User(const SourceCache& cache, const Bounds& bounds, bool shares_job);
    ~User();
    User(const User&) = delete;
    User& operator=(const User&) = delete;

    u64 max_bytes() const { return bounds_.of_process; }
    bool shares_job() const { return shares_job_; }
    bool is_first() const { return number_ == 1; }

    // Adds to `held` what is kept of the `wanted` ranges. `plan` then lists, in order, the ranges that it
    // still needs, and `read` gets those. Bytes that another user is reading are waited for, and not read
    // again.
    void fill(HeldBytes& held, std::span<const ByteRange> wanted, const Plan& plan, const Read& read,
              const std::atomic<bool>& cancelled) const;

    // The object under a key. If there is none, `fresh` becomes that.
    std::shared_ptr<void> find_or_add(u64 key, std::shared_ptr<void> fresh) const;
    void set_size(u64 key, u64 bytes) const;

   private:
    State& state_;
    const Bounds bounds_;
    const bool shares_job_;
    u64 number_;  // among the cache's users, from 1
  };

  SourceCache();
  ~SourceCache();

  // Of all the caches of the process.
  static u64 total_bytes();

 private:
  PerProcess<State> state_;
};

}  // namespace jp2cuda
