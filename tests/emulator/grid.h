// Runs a kernel's threads on the host. One grid runs at a time in the whole process.
#pragma once

#include <functional>

#include "kernels/launch.h"

namespace jp2cuda::emulator {

struct Index {
  u32 x;
};

// NOLINTBEGIN(readability-identifier-naming)
inline Index threadIdx;
inline Index blockIdx;
inline Index blockDim;
// NOLINTEND(readability-identifier-naming)

// Threads that never meet run as a plain loop. Otherwise each thread of a block is a fiber, which runs until
// it has to wait for the others.
void run_grid(u32 blocks, u32 threads, bool cooperative, const std::function<void()>& kernel);

void meet_block();
void meet_warp();

// Aborts unless the mask names every lane that has not returned, and `from_lane` takes part.
u32 shuffle(u32 mask, u32 value, u32 from_lane);
u32 ballot(u32 mask, bool vote);

// Runs the kernel that CUDA would.
void run(const kernels::Launch& launch);

}  // namespace jp2cuda::emulator
