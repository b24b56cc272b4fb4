// The kernels' constants that were chosen by measurement. None of them changes a decoded value.
#pragma once

#include "kernels/types.h"

namespace jp2cuda::tuning {

constexpr u32 kWarp = 32;

// Threads in a thread block. The serial kernels take small ones, which spread a small frame over many
// multiprocessors and free their registers as soon as their own code-blocks end.
constexpr u32 kClassicThreads = 64;
constexpr u32 kHtQuadThreads = 64;
constexpr u32 kHtSampleThreads = 128;
constexpr u32 kWaveletThreads = 128;
constexpr u32 kPlainThreads = 256;

// So many thread blocks of the classic passes must fit on a multiprocessor. That leaves 72 registers for a
// thread, or 80 for blocks with style options, and with fewer it spills.
constexpr u32 kClassicBlocksPerMultiprocessor = 14;
constexpr u32 kStyledBlocksPerMultiprocessor = 12;

// Likewise for the last wavelet level of Part 1, with three components and with one.
constexpr u32 kColorFinishBlocksPerMultiprocessor = 3;
constexpr u32 kPlainFinishBlocksPerMultiprocessor = 6;

// Likewise for HT's samples, with 64.
constexpr u32 kHtSampleBlocksPerMultiprocessor = 8;

// The wavelet prefetches each subband this many rows ahead.
constexpr u32 kWaveletRowsAhead = 2;

// The thread blocks that write the coefficients of one such warp.
constexpr u32 kWritersOfClassicWarp = 2;

}  // namespace jp2cuda::tuning
