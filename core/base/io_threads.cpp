#include "core/base/io_threads.h"

#include <pthread.h>

#include <utility>

#include "core/base/error.h"
#include "core/base/process_mark.h"
#include "core/base/shared_loop.h"

namespace jp2cuda {
namespace {

class IoThreads {
 public:
  // The thread that became idle last gets it, so that the others can end.
  void start(std::function<void()> work) {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) {
      lock.unlock();
      return std::thread(&IoThreads::serve, this, std::move(work)).detach();
    }
    idle_.back()->work = std::move(work);
    idle_.back()->wakeup.notify_one();
    idle_.pop_back();
  }

 private:
  static constexpr std::chrono::seconds kIdleTime{1};

  struct Mailbox {
    std::function<void()> work;
    std::condition_variable wakeup;
  };

  void serve(std::function<void()> first) {
    pthread_setname_np(pthread_self(), "jp2cuda-io");
    Mailbox mailbox{std::move(first), {}};
    do {
      std::exchange(mailbox.work, nullptr)();
    } while (wait_for_work(mailbox));
  }

  bool wait_for_work(Mailbox& mailbox) {
    std::unique_lock lock(mutex_);
    if (!status_of([&] { idle_.push_back(&mailbox); }).ok()) return false;
    if (mailbox.wakeup.wait_for(lock, kIdleTime, [&] { return mailbox.work != nullptr; })) return true;
    std::erase(idle_, &mailbox);
    return false;
  }

  std::mutex mutex_;
  std::vector<Mailbox*> idle_;
};

}  // namespace

void start_io(std::function<void()> work) {
  static const auto* const threads = new PerProcess<IoThreads>;  // they may outlive main()
  threads->get().start(std::move(work));
}

Status run_on_io_thread(std::function<void()> work) noexcept {
  if (!work) return {Code::bad_request, "the work is empty"};
  return status_of([&] { start_io(std::move(work)); });
}

// Failing to start a thread only makes the work slower.
void io_parallel_for(u32 count, u32 threads, const std::function<void(u32)>& body) {
  const auto loop = std::make_shared<SharedLoop>(count, body);
  for (u32 started = 1; started < std::min(count, threads); ++started) {
    if (!run_on_io_thread([loop] { loop->take_part(); }).ok()) break;
  }
  loop->take_part();
  loop->wait();
}

void OnIoThread::await_suspend(std::coroutine_handle<> routine) {
  start_io([this, routine] {
    try {
      work_();
    } catch (const std::exception&) {
      failure_ = std::current_exception();
    }
    workers_.post(routine);
  });
}

void OnIoThread::await_resume() const {
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace jp2cuda
