// Every constant that was chosen by measurement. None of them changes a decoded value.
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

// Classic code-blocks in flight are spread over this many warps for each multiprocessor before they
// start to share warps more densely. Fewer warps leave issue slots idle; more compete for them.
constexpr u32 kClassicWarpsPerMultiprocessor = 8;

// The same for the steps of HT in which a thread takes a block. Each lane that refills its bit-streams makes
// the whole warp wait.
constexpr u32 kHtWarpsPerMultiprocessor = 8;

// A wavelet thread walks down a strip. Tall strips repeat less work at their ends; short ones make
// enough threads out of a small level, or a lone frame.
constexpr u32 kShortestStrip = 4;
constexpr u32 kTallestStrip = 64;
constexpr u32 kWaveletThreadsPerMultiprocessor = 384;
constexpr u32 kWaveletLaunchesAtOnce = 4;

// The most coefficients that one warp clears.
constexpr u32 kClearJobWords = 1 << 14;

// A frame's bytes are staged and uploaded in pieces, so that threads share the copying and the bus
// starts early. The more frames are in flight, the less each needs that, and the fewer calls it makes.
constexpr u64 kSmallestUpload = 384 << 10;
constexpr u64 kLargestUpload = 4 << 20;
constexpr u64 kUploadsInFlight = 16;

// Frames in flight that the card can use: enough samples to fill it, within these bounds.
constexpr u64 kSamplesPerMultiprocessor = 6 << 20;
constexpr u32 kFewestUsefulFrames = 12;
constexpr u32 kMostUsefulFrames = 96;

// With this many frames in flight, a frame's kernels are queued only once its upload has ended. Until then
// they would hold up the frames that share their hardware queue; but asking adds to a lone frame's latency.
constexpr u32 kFramesToPaceUploads = 4;

// A stream is asked whether it is idle at intervals of this fraction of the time waited so far.
constexpr u32 kPollsPerWait = 32;
constexpr u32 kShortestPollMicroseconds = 30;
constexpr u32 kLongestExpectedWaitMicroseconds = 20000;

constexpr u32 kMostHostThreads = 16;

}  // namespace jp2cuda::tuning
