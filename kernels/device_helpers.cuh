// Operations on warps, shared memory and job tables that several kernels use.
#pragma once

#include "kernels/bits.cuh"
#include "kernels/tuning.h"

namespace jp2cuda::kernels {

constexpr u32 kAllLanes = 0xFFFFFFFF;

JP2_DEVICE u32 global_thread() { return blockIdx.x * blockDim.x + threadIdx.x; }
JP2_DEVICE u32 lane_index() { return threadIdx.x % tuning::kWarp; }

// A value that all lanes have, with the compiler told so. Branches on it then need no care for divergence.
JP2_DEVICE u32 known_uniform(u32 value) { return __shfl_sync(kAllLanes, value, 0); }

// The same address in shared memory, but one that the compiler must keep in a register. Left alone, it works
// such addresses out afresh inside the innermost loops, from slow special registers. The whole warp calls
// this.
template <class T>
JP2_DEVICE T* kept_in_register(T* shared) {
#ifdef __CUDA_ARCH__
  const u32 address = __shfl_sync(kAllLanes, u32(__cvta_generic_to_shared(shared)), lane_index());
  return static_cast<T*>(__cvta_shared_to_generic(address));
#else
  return shared;
#endif
}

// The sum over this lane and the lanes below it.
JP2_DEVICE u32 warp_running_sum(u32 value) {
  JP2_UNROLL
  for (u32 distance = 1; distance < tuning::kWarp; distance *= 2) {
#ifdef __CUDA_ARCH__
    // The shuffle itself tells whether there is such a lane, which CUDA C++ has no way to ask.
    asm volatile(
        "{ .reg .u32 below; .reg .pred p; shfl.sync.up.b32 below|p, %0, %1, 0, -1; @p add.u32 %0, %0, below; "
        "}"
        : "+r"(value)
        : "r"(distance));
#else
    const u32 below = __shfl_up_sync(kAllLanes, value, distance);
    if (lane_index() >= distance) value += below;
#endif
  }
  return value;
}

JP2_DEVICE u32 warp_maximum(u32 value) {
  JP2_UNROLL
  for (u32 distance = 1; distance < tuning::kWarp; distance *= 2) {
    value = greater(value, __shfl_sync(kAllLanes, value, lane_index() ^ distance));
  }
  return value;
}

JP2_DEVICE u32 last_lane_value(u32 value) { return __shfl_sync(kAllLanes, value, tuning::kWarp - 1); }

// The whole thread block copies a table into shared memory, and waits until it is there.
template <class Table>
JP2_DEVICE void load_shared(Table& shared, const Table& table) {
  static_assert(alignof(Table) == sizeof(uint4));
  for (u32 i = threadIdx.x; i < sizeof(Table) / sizeof(uint4); i += blockDim.x) {
    reinterpret_cast<uint4*>(&shared)[i] = reinterpret_cast<const uint4*>(&table)[i];
  }
  __syncthreads();
}

// Into the cache that all multiprocessors share. The address need not be valid.
JP2_DEVICE void prefetch_if([[maybe_unused]] u32 condition, [[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p prefetch.global.L2 [%1]; }"
               :
               : "r"(condition), "l"(address));
#endif
}

// The last of some jobs whose first(job) is at most `index`. The jobs are in that order.
template <class Job, class First>
JP2_DEVICE const Job& find_job(const Job* jobs, u32 count, u32 index, First first) {
  while (count > 1) {
    const u32 half = count / 2;
    if (first(jobs[half]) <= index) jobs += half;
    count -= half;
  }
  return *jobs;
}

JP2_DEVICE u32 two_shorts(u32 low, u32 high) { return __byte_perm(low, high, 0x5410); }

// With one access, at an address that is a multiple of their length.
template <class Value>
JP2_DEVICE void store_run(Value* to, u32 a, u32 b, u32 c, u32 d) {
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(to));
#endif
  if constexpr (sizeof(Value) == 1) {
    *reinterpret_cast<u32*>(to) = two_shorts(__byte_perm(a, b, 0x0040), __byte_perm(c, d, 0x0040));
  } else if constexpr (sizeof(Value) == 2) {
    *reinterpret_cast<uint2*>(to) = {two_shorts(a, b), two_shorts(c, d)};
  } else {
    *reinterpret_cast<uint4*>(to) = {a, b, c, d};
  }
}

// Stores those of four values whose index is in [begin, end).
template <class Value>
JP2_DEVICE void store_four(Value* to, const u32 (&values)[4], i32 begin, i32 end) {
  if (begin <= 0 && end >= 4 && reinterpret_cast<std::uintptr_t>(to) % (4 * sizeof(Value)) == 0) {
    return store_run(to, values[0], values[1], values[2], values[3]);
  }
  JP2_UNROLL
  for (i32 i = 0; i < 4; ++i) {
    if (i >= begin && i < end) to[i] = Value(values[i]);
  }
}

}  // namespace jp2cuda::kernels
