// A coroutine that gives no value. It starts when it is awaited, and its exceptions reach whoever awaits it.
#pragma once

#include <coroutine>
#include <exception>
#include <utility>

namespace jp2cuda {

class [[nodiscard]] Routine {
 public:
  // NOLINTNEXTLINE(readability-identifier-naming)
  struct promise_type {
    struct ResumeCaller : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> ended) const noexcept {
        return ended.promise().caller;
      }
    };

    Routine get_return_object() { return Routine(std::coroutine_handle<promise_type>::from_promise(*this)); }
    std::suspend_always initial_suspend() const noexcept { return {}; }
    ResumeCaller final_suspend() const noexcept { return {}; }
    void return_void() const {}
    void unhandled_exception() { failure = std::current_exception(); }

    std::coroutine_handle<> caller;
    std::exception_ptr failure;
  };

  Routine(Routine&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  ~Routine() {
    if (handle_) handle_.destroy();
  }

  bool await_ready() const { return false; }

  std::coroutine_handle<> await_suspend(std::coroutine_handle<> caller) const {
    handle_.promise().caller = caller;
    return handle_;
  }

  void await_resume() const {
    if (handle_.promise().failure) std::rethrow_exception(handle_.promise().failure);
  }

 private:
  explicit Routine(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

  std::coroutine_handle<promise_type> handle_;
};

// The outermost coroutine. It starts at once, nobody awaits it, and it must not throw.
struct DetachedRoutine {
  // NOLINTNEXTLINE(readability-identifier-naming)
  struct promise_type {
    DetachedRoutine get_return_object() const { return {}; }
    std::suspend_never initial_suspend() const noexcept { return {}; }
    std::suspend_never final_suspend() const noexcept { return {}; }
    void return_void() const {}
    void unhandled_exception() const { std::terminate(); }
  };
};

}  // namespace jp2cuda
