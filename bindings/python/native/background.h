// Work that runs on an I/O thread without the GIL, while Python goes on.
#pragma once

#include <jp2cuda/io_threads.h>

#include <atomic>
#include <condition_variable>

#include "bindings/python/native/support.h"

namespace jp2cuda::python {

// It is made and destroyed with the GIL, and so is its Work.
template <class Work>
class Background {
 public:
  template <class... Arguments>
  explicit Background(std::in_place_t, Arguments&&... arguments)
      : work_(std::make_unique<Work>(std::forward<Arguments>(arguments)...)) {}
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;

  // A source may never open, so the I/O thread is left what it still uses. A forked child has no such thread.
  ~Background() {
    if (!is_running()) return;
    if (is_inherited()) {
      std::ignore = work_.release();
      return;
    }
    const std::lock_guard lock(state_->mutex);
    if (is_running()) state_->abandoned = std::move(work_);
  }

  Work* operator->() const { return work_.get(); }

  // `step` is repeated while it says to try later.
  void start(jp2cuda_status (*step)(Work&)) {
    const auto state = std::make_shared<State>();
    check(run_on_io_thread([state, step, work = work_.get()] {
      jp2cuda_status status = JP2CUDA_TRY_LATER;
      while (status == JP2CUDA_TRY_LATER) status = step(*work);
      state->end(status);
    }));
    state_ = state;
  }

  bool has_started() const { return state_ != nullptr; }
  bool is_running() const { return state_ && state_->status == JP2CUDA_TRY_LATER; }
  bool is_inherited() const { return state_ && getpid() != state_->process; }

  void require_own_process() const {
    if (!is_inherited()) return;
    raise({JP2CUDA_FORKED, 0, JP2CUDA_NO_INDEX,
           "this work was started before a fork, and goes on only in the parent process"});
  }

  // Without the GIL, once it has started.
  jp2cuda_status wait(int32_t timeout_ms) const {
    std::unique_lock lock(state_->mutex);
    state_->has_ended.wait_for(lock, std::chrono::milliseconds(timeout_ms), [&] { return !is_running(); });
    return state_->status;
  }

 private:
  struct State {
    void end(jp2cuda_status last) {
      std::unique_lock lock(mutex);
      status = last;
      Work* const left = abandoned.release();
      lock.unlock();
      has_ended.notify_one();
      if (left) with_gil([&] { delete left; });
    }

    const pid_t process = getpid();
    std::mutex mutex;
    std::condition_variable has_ended;
    std::atomic<jp2cuda_status> status = JP2CUDA_TRY_LATER;
    std::unique_ptr<Work> abandoned;
  };

  std::unique_ptr<Work> work_;
  std::shared_ptr<State> state_;
};

}  // namespace jp2cuda::python
