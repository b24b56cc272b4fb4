// The part of CUDA C++ that the kernels use, for a host compiler.
#pragma once

#include <bit>
#include <cmath>
#include <limits>

#include "tests/emulator/grid.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#define __global__
#define __device__
#define __launch_bounds__(...)
#define __shared__ static  // one thread block runs at a time

struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

using jp2cuda::emulator::blockDim;
using jp2cuda::emulator::blockIdx;
using jp2cuda::emulator::threadIdx;

inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline float __uint_as_float(unsigned value) { return std::bit_cast<float>(value); }

inline float __fmul_rn(float a, float b) { return a * b; }

inline int __float2int_rn(float value) {
  if (std::isnan(value)) return 0;
  if (std::fabs(value) < 0x1p31F) return int(std::lrint(value));
  return value < 0 ? std::numeric_limits<int>::min() : std::numeric_limits<int>::max();
}

template <class T>
T __ldg(const T* address) {
  return *address;
}

inline void __syncthreads() { jp2cuda::emulator::meet_block(); }
inline void __syncwarp() { jp2cuda::emulator::meet_warp(); }

inline unsigned __shfl_sync(unsigned mask, unsigned value, unsigned lane) {
  return jp2cuda::emulator::shuffle(mask, value, lane);
}

inline unsigned __ballot_sync(unsigned mask, bool vote) { return jp2cuda::emulator::ballot(mask, vote); }
inline bool __any_sync(unsigned mask, bool vote) { return __ballot_sync(mask, vote) != 0; }

inline unsigned __shfl_up_sync(unsigned mask, unsigned value, unsigned distance) {
  const unsigned lane = threadIdx.x % 32;
  return __shfl_sync(mask, value, lane >= distance ? lane - distance : lane);
}

inline unsigned __shfl_down_sync(unsigned mask, unsigned value, unsigned distance) {
  const unsigned lane = threadIdx.x % 32;
  return __shfl_sync(mask, value, lane + distance < 32 ? lane + distance : lane);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
