// A device whose calls a test can fail and watch.
#pragma once

#include <gtest/gtest.h>
#include <pthread.h>

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "core/base/error.h"
#include "core/device/device.h"

namespace jp2cuda::testing {

// Passes calls on to the emulator, fails some, and knows which streams may still be touching which buffers.
class FaultyDevice final : public Device {
 public:
  // Calls numbered from `first` to `last` fail. Polls that find work unfinished are not counted.
  void fail_calls(u64 first, u64 last) {
    const std::lock_guard lock(mutex_);
    first_ = calls_ + first;
    last_ = calls_ + last;
    failures_ = 0;
  }

  void limit_device_memory(u64 bytes) { capacity_ = bytes; }
  std::chrono::milliseconds time_to_free{};
  std::function<void(const u8* from)> before_upload;

  u64 failures() const { return locked(failures_); }
  u64 frees() const { return frees_; }
  u64 stalls_on_watcher() const { return stalls_on_watcher_; }  // allocations, and calls that free
  std::size_t live_buffers() const { return locked(buffers_).size(); }
  std::size_t busy_buffers() const { return locked(users_).size(); }

  const DeviceProperties& properties() const override { return real_->properties(); }

  u8* allocate(MemoryKind kind, u64 bytes) override {
    const std::lock_guard lock(mutex_);
    count("allocate");
    note_thread();
    if (kind == MemoryKind::device && used_ + bytes > capacity_) {
      fail(Code::out_of_memory, "the card is full");
    }
    used_ += kind == MemoryKind::device ? bytes : 0;
    return *buffers_.insert(real_->allocate(kind, bytes)).first;
  }

  void free(MemoryKind kind, u8* memory, u64 bytes) noexcept override {
    note_thread();
    ++frees_;
    std::this_thread::sleep_for(time_to_free);
    real_->free(kind, memory, bytes);
    const std::lock_guard lock(mutex_);
    used_ -= kind == MemoryKind::device ? bytes : 0;
    buffers_.erase(memory);
    users_.erase(memory);
  }

  bool is_pinned(Bytes bytes) const override { return real_->is_pinned(bytes); }
  bool is_mapped(Bytes bytes) const override { return real_->is_mapped(bytes); }
  u64 device_bytes_from(const u8* address) const override { return real_->device_bytes_from(address); }
  void copy(void* to, Bytes from) override { real_->copy(to, from); }
  void run(const kernels::Launch& launch) override { real_->run(launch); }
  std::unique_ptr<Event> record(void* other_stream) override { return real_->record(other_stream); }

  std::unique_ptr<Stream> create_stream() override {
    call("create a stream");
    return std::make_unique<FaultyStream>(*this);
  }

 private:
  void note_thread() {
    std::array<char, 16> name{};
    pthread_getname_np(pthread_self(), name.data(), name.size());
    stalls_on_watcher_ += std::string_view(name.data()) == "jp2cuda-watcher";
  }

  std::atomic<u64> stalls_on_watcher_ = 0;
  std::atomic<u64> frees_ = 0;

  class FaultyStream final : public Stream {
   public:
    explicit FaultyStream(FaultyDevice& device) : device_(device), real_(device.real_->create_stream()) {}

    void upload(u8* to, const u8* from, u64 bytes) override {
      device_.call("upload");
      if (device_.before_upload) device_.before_upload(from);
      device_.use(to, this);
      device_.use(from, this);
      real_->upload(to, from, bytes);
    }

    void download(const Plane& to, const Plane& from, const PlaneSize& size) override {
      device_.call("download");
      device_.use(from.data, this);
      real_->download(to, from, size);
    }

    void launch(const kernels::Launch& launch) override {
      device_.call("launch");
      if (const auto* finish = std::get_if<kernels::FinishLaunch>(&launch)) {
        device_.use(finish->jobs, this);
        device_.use(finish->coefficients, this);
      }
      real_->launch(launch);
    }

    bool idle() override {
      if (!real_->idle()) return false;
      const std::lock_guard lock(device_.mutex_);
      device_.count("wait");
      std::erase_if(device_.users_, [&](const auto& entry) { return entry.second == this; });
      return true;
    }

    void follow(const Event& /*event*/) override { device_.call("follow"); }

    void mark(u32 index) override {
      device_.call("mark");
      real_->mark(index);
    }

    std::chrono::nanoseconds time_between(u32 first, u32 second) override {
      device_.call("read a time");
      return real_->time_between(first, second);
    }

   private:
    FaultyDevice& device_;
    std::unique_ptr<Stream> real_;
  };

  template <class T>
  T locked(const T& member) const {
    const std::lock_guard lock(mutex_);
    return member;
  }

  void count(const char* what) {
    if (++calls_ >= first_ && calls_ <= last_) fail(Code::device, "fault ", ++failures_, ": ", what);
  }

  void call(const char* what) {
    const std::lock_guard lock(mutex_);
    count(what);
  }

  void use(const void* address, const Stream* stream) {
    const std::lock_guard lock(mutex_);
    u8* buffer = *std::prev(buffers_.upper_bound(static_cast<u8*>(const_cast<void*>(address))));
    EXPECT_EQ(users_.try_emplace(buffer, stream).first->second, stream)
        << "a buffer was reused while work on it was queued";
  }

  std::shared_ptr<Device> real_ = open_emulated_device();
  mutable std::mutex mutex_;
  u64 calls_ = 0;
  u64 first_ = ~u64(0);
  u64 last_ = 0;
  u64 failures_ = 0;
  u64 capacity_ = ~u64(0);
  u64 used_ = 0;
  std::set<u8*> buffers_;
  std::map<u8*, const Stream*> users_;
};

}  // namespace jp2cuda::testing
