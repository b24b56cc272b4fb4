// Runs one kernel at a time, in the emulator or on a GPU, on arrays of the test's own.
#pragma once

#include <thread>

#include "core/memory/buffer_pool.h"
#include "tests/support/backends.h"

namespace jp2cuda::testing {

class KernelTest : public BackendTest {
 protected:
  static constexpr u32 kJunk = 0x5A5A5A5A;

  void SetUp() override {
    BackendTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    device_ = GetParam() == Backend::cuda ? open_cuda_device({}) : open_emulated_device();
    stream_ = device_->create_stream();
  }

  // The copy is an allocation of exactly that size, so the sanitizers know its bounds.
  template <class T>
  T* to_device(const std::vector<T>& values) {
    const u64 bytes = std::max<u64>(values.size() * sizeof(T), 1);
    const Buffer staging(device_, MemoryKind::pinned, bytes);
    std::copy(values.begin(), values.end(), reinterpret_cast<T*>(staging.data()));
    u8* const copy = buffers_.emplace_back(device_, MemoryKind::device, bytes).data();
    stream_->upload(copy, staging.data(), bytes);
    wait();
    return reinterpret_cast<T*>(copy);
  }

  template <class T>
  std::vector<T> to_host(T* values, std::size_t count) {
    const u64 bytes = count * sizeof(T);
    const Buffer staging(device_, MemoryKind::pinned, bytes);
    stream_->download({staging.data(), bytes}, {values, bytes}, {bytes, 1});
    wait();
    return {reinterpret_cast<T*>(staging.data()), reinterpret_cast<T*>(staging.data()) + count};
  }

  void run(const kernels::Launch& launch) {
    stream_->launch(launch);
    wait();
  }

  std::mt19937 random{1};

 private:
  void wait() {
    while (!stream_->idle()) std::this_thread::yield();
  }

  std::shared_ptr<Device> device_;
  std::vector<Buffer> buffers_;
  std::unique_ptr<Stream> stream_;
};

}  // namespace jp2cuda::testing
