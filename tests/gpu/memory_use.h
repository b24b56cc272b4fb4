// The memory that this process holds, as the system and the card see it.
#pragma once

#include <cuda_runtime_api.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

namespace jp2cuda::testing {

struct MemoryUse {
  double host_mb = 0;
  double device_mb = 0;

  static MemoryUse now() {
    std::size_t pages = 0;
    std::size_t resident = 0;
    std::ifstream("/proc/self/statm") >> pages >> resident;
    std::size_t free = 0;
    std::size_t total = 0;
    EXPECT_EQ(cudaMemGetInfo(&free, &total), cudaSuccess);
    return {1e-6 * double(resident * getpagesize()), 1e-6 * double(total - free)};
  }

  // Allocators take memory in lumps, so a little growth is no leak.
  ::testing::AssertionResult is_flat_since(const MemoryUse& before) const {
    constexpr double kSlackMb = 24;
    std::printf("host %.0f to %.0f MB, device %.0f to %.0f MB\n", before.host_mb, host_mb, before.device_mb,
                device_mb);
    return ::testing::AssertionResult(host_mb < before.host_mb + kSlackMb &&
                                      device_mb < before.device_mb + kSlackMb);
  }
};

}  // namespace jp2cuda::testing
