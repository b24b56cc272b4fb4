// A Device whose streams are queues on the host. One thread serves them in a random order, so that work ends
// late and out of step, and new memory holds junk.
#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <random>
#include <thread>

#include "core/base/error.h"
#include "core/device/device.h"
#include "tests/emulator/grid.h"

namespace jp2cuda::emulator {
namespace {

using Work = std::function<void()>;

class Executor {
 public:
  // The work in front stays there while it runs.
  using Queue = std::deque<Work>;

  ~Executor() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    changed_.notify_all();
    thread_.join();
  }

  void push(Queue& queue, Work work) {
    const std::lock_guard lock(mutex_);
    if (queue.empty()) busy_.push_back(&queue);
    queue.push_back(std::move(work));
    changed_.notify_all();
  }

  bool idle(const Queue& queue) {
    const std::lock_guard lock(mutex_);
    return queue.empty();
  }

  // Freeing memory or a stream waits for the device, as in CUDA.
  void wait_for_all() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return busy_.empty(); });
  }

 private:
  void serve() {
    std::minstd_rand random(1);
    std::unique_lock lock(mutex_);
    for (;;) {
      changed_.wait(lock, [&] { return stopping_ || !busy_.empty(); });
      if (busy_.empty()) return;
      Queue* queue = busy_[random() % busy_.size()];
      const Work& work = queue->front();
      lock.unlock();
      work();
      lock.lock();
      queue->pop_front();
      if (queue->empty()) std::erase(busy_, queue);
      if (busy_.empty()) changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Queue*> busy_;
  bool stopping_ = false;
  std::thread thread_{[this] { serve(); }};
};

class EmulatedStream final : public Stream {
 public:
  explicit EmulatedStream(std::shared_ptr<Executor> executor) : executor_(std::move(executor)) {}
  ~EmulatedStream() override { executor_->wait_for_all(); }

  void upload(u8* device, const u8* pinned, u64 bytes) override {
    executor_->push(queue_, [=] { std::memcpy(device, pinned, bytes); });
  }

  void download(const Plane& pinned, const Plane& device, const PlaneSize& size) override {
    executor_->push(queue_, [=] {
      for (std::size_t y = 0; y < size.rows; ++y) {
        std::memcpy(static_cast<u8*>(pinned.data) + y * pinned.pitch,
                    static_cast<u8*>(device.data) + y * device.pitch, size.row_bytes);
      }
    });
  }

  void launch(const kernels::Launch& launch) override {
    executor_->push(queue_, [launch, zones = red_zones_] {
      for ([[maybe_unused]] const Bytes zone : zones) ASAN_POISON_MEMORY_REGION(zone.data(), zone.size());
      run(launch);
      for ([[maybe_unused]] const Bytes zone : zones) ASAN_UNPOISON_MEMORY_REGION(zone.data(), zone.size());
    });
  }

  void add_red_zones(const u8* buffer, const std::vector<ByteRange>& zones) override {
    for (const ByteRange& zone : zones) red_zones_.emplace_back(buffer + zone.offset, zone.length);
  }

  void clear_red_zones() override { red_zones_.clear(); }
  void follow(const Event& /*event*/) override {}
  bool idle() override { return executor_->idle(queue_); }

  void mark(u32 index) override {
    executor_->push(queue_, [this, index] { marks_[index] = std::chrono::steady_clock::now(); });
  }

  std::chrono::nanoseconds time_between(u32 first, u32 second) override {
    return marks_[second] - marks_[first];
  }

 private:
  std::shared_ptr<Executor> executor_;
  Executor::Queue queue_;
  std::vector<Bytes> red_zones_;
  std::array<std::chrono::steady_clock::time_point, kMarks> marks_;
};

class EmulatedDevice final : public Device {
 public:
  const DeviceProperties& properties() const override { return properties_; }

  u8* allocate(MemoryKind kind, u64 bytes) override {
    auto* memory = static_cast<u8*>(operator new(bytes, kAlignment, std::nothrow));
    if (!memory) fail(Code::out_of_memory, "the emulator is out of memory");
    std::memset(memory, 0xA7, bytes);
    const std::lock_guard lock(mutex_);
    if (kind == MemoryKind::pinned) pinned_ends_[memory] = memory + bytes;
    return memory;
  }

  void free(MemoryKind /*kind*/, u8* memory, u64 /*bytes*/) noexcept override {
    executor_->wait_for_all();
    const std::lock_guard lock(mutex_);
    pinned_ends_.erase(memory);
    operator delete(memory, kAlignment);
  }

  bool is_pinned(Bytes bytes) const override {
    const std::lock_guard lock(mutex_);
    const auto after = pinned_ends_.upper_bound(bytes.data());
    return after != pinned_ends_.begin() && bytes.data() + bytes.size() <= std::prev(after)->second;
  }

  bool is_mapped(Bytes bytes) const override { return is_pinned(bytes); }

  // Any memory that is not pinned will do.
  u64 device_bytes_from(const u8* address) const override {
    return is_pinned({address, 1}) ? 0 : u64(1) << 48;
  }

  void copy(void* to, Bytes from) override { std::memcpy(to, from.data(), from.size()); }

  void run(const kernels::Launch& launch) override {
    EmulatedStream(executor_).launch(launch);  // which waits as it ends
  }

  std::unique_ptr<Event> record(void* /*other_stream*/) override { return std::make_unique<Event>(); }

  std::unique_ptr<Stream> create_stream() override { return std::make_unique<EmulatedStream>(executor_); }

 private:
  static constexpr std::align_val_t kAlignment{256};

  // A card so small that test pictures fill its warps.
  DeviceProperties properties_{"the emulator", 1, u64(4) << 30, 0, this};
  std::shared_ptr<Executor> executor_ = std::make_shared<Executor>();
  mutable std::mutex mutex_;
  std::map<const u8*, const u8*> pinned_ends_;
};

}  // namespace
}  // namespace jp2cuda::emulator

extern "C" JP2CUDA_API jp2cuda::Device* jp2cuda_create_emulated_device() {
  return new jp2cuda::emulator::EmulatedDevice;
}
