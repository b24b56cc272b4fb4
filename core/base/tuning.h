// The host's constants that were chosen by measurement. None of them changes a decoded value.
#pragma once

#include "kernels/tuning.h"

namespace jp2cuda::tuning {

// So many batches in flight are a crowd.
constexpr u32 kCrowdOfBatches = 16;

// Classic code-blocks in flight are spread over this many warps for each multiprocessor before they
// start to share warps more densely. Fewer warps leave issue slots idle; more compete for them. In a crowd
// of batches many are not on the card, so the rest can have more.
constexpr u32 kClassicWarpsPerMultiprocessor = 8;
constexpr u32 kCrowdedWarpsPerMultiprocessor = 12;

// A block that has a warp to itself is quicker. One gets it if it costs this much of what the longest does.
constexpr u32 kSoloCostPercent = 25;

// As percentages of those warps: the most that blocks may have to themselves, and those that the rest then
// share.
constexpr u32 kMaxSoloWarpsPercent = 75;
constexpr u32 kWarpsBesideSolosPercent = 60;

// Code-blocks are spread in the same way in the steps of HT in which a thread takes a block. Each lane that
// refills its bit-streams makes the whole warp wait.
constexpr u32 kHtWarpsPerMultiprocessor = 8;

// A wavelet thread walks down a strip. Tall strips repeat less work at their ends; short ones make
// enough threads out of a small level, or a lone frame.
constexpr u32 kMinStripHeight = 4;
constexpr u32 kMaxStripHeight = 64;
constexpr u32 kWaveletThreadsPerMultiprocessor = 384;
constexpr u32 kWaveletLaunchesAtOnce = 4;

// The most coefficients that one warp clears.
constexpr u32 kClearJobWords = 1 << 14;

// Host threads share a batch's packets only if each gets about this many code-blocks. A picture counts as
// some more, for its headers.
constexpr u64 kBlocksPerThread = 2048;
constexpr u64 kBlocksOfPicture = 96;
constexpr u32 kMaxHostThreads = 16;

// After a packet of at most this length, so many bytes are prefetched for the next headers.
constexpr std::size_t kPrefetchedPacketBytes = 4096;

// One tile's packets are cut into so many shares for each thread, since some take much longer than others.
// SOP markers are searched for only if a share has this many precincts, or else most bytes would be read.
constexpr u32 kPacketSharesPerThread = 3;
constexpr u32 kSearchedPrecinctsOfShare = 16;

// A thread helps to open images in memory, or to check a job's items, only if it gets this many.
constexpr u64 kItemsPerThread = 64;

// Likewise to plan the blocks of one tile, and to copy jobs into their tables.
constexpr u64 kBlocksPerPlanThread = 2048;
constexpr u64 kJobsPerTableThread = 4096;

// Likewise to sort them. Blocks of different threads do not share warps, so only a lone batch has helpers.
constexpr u32 kBlocksPerSortThread = 8192;

// A lone batch with this many wavelet jobs writes their tables while its blocks are decoded.
constexpr u64 kMinLateWaveletJobs = 256;

// A tiled picture is decoded in groups of at least this many samples, which are never small pictures.
constexpr u64 kGroupSamplesPerMultiprocessor = 93 << 10;
constexpr u32 kMaxTileGroups = 8;

// Pinned input of at least this length is worth a transfer of its own.
constexpr u64 kMinDirectUpload = 128 << 10;

// So is a batch's pinned plane of this length. A kernel that copied it would wait for the block decoders.
constexpr u64 kMinDirectDownload = 256 << 10;

// A batch's files that are wanted whole are read into pinned memory, up to this length together.
constexpr u64 kMaxLoadedBytes = 256 << 20;

// A thread block copies this much at a time. So many of them fill the bus, and more would only keep other
// kernels waiting.
constexpr u64 kCopyJobBytes = 64 << 10;
constexpr u32 kBlocksToDownload = 32;

// Other input is copied and uploaded in chunks, so that threads share the copying and the bus starts early.
// The more batches are in flight, the less each needs that, and the fewer calls it makes.
constexpr u64 kMinChunk = 384 << 10;
constexpr u64 kMaxChunk = 4 << 20;
constexpr u64 kChunksInFlight = 16;

// Pictures of up to this many samples travel together, in batches of up to the second figure for each
// multiprocessor. So many batches keep the card full.
constexpr u64 kMaxSmallPicture = 1 << 20;
constexpr u64 kBatchSamplesPerMultiprocessor = 256 << 10;
constexpr u64 kMinBatchSamples = 16 << 20;
constexpr u32 kMinBatchPictures = 16;  // that a tight budget still allows
constexpr u32 kMaxBatchPictures = 256;
constexpr u32 kSmallBatchesInFlight = 16;

// Pictures in flight that the card can use: as many as fit in this much memory, within these bounds. A batch
// of small classic pictures lasts as long as its longest warp, so it takes more of those to fill the card.
constexpr u64 kBytesPerMultiprocessor = 22 << 20;
constexpr u64 kClassicBytesPerMultiprocessor = 23 << 20;  // beside the coefficients
constexpr u32 kMaxUsefulClassicBatches = 32;
constexpr u32 kMinUsefulFrames = 5;
constexpr u32 kMaxUsefulFrames = 96;
constexpr u32 kMinUsefulClassicFrames = 9;
constexpr u32 kMaxUsefulClassicFrames = 192;

// Classic batches that are on the card take no more than this, beside their coefficients.
constexpr u64 kDeviceBytesPerMultiprocessor = 16 << 20;

// Classic batches have their coefficients only for their last steps. Two may have them at once, or more if
// they fit both in this much memory and in this fraction of the budget.
constexpr u32 kBudgetOverCoefficients = 8;
constexpr u64 kCoefficientBytesPerMultiprocessor = 3 << 20;

// With this many batches in flight, so few threads queue all their work.
constexpr u32 kBatchesForLauncher = 12;
constexpr u32 kLauncherThreads = 2;

// With this many batches in flight, the kernels behind an upload of this length are queued only once it has
// ended. Until then they would hold up the batches that share their hardware queue; but asking adds to a lone
// frame's latency.
constexpr u32 kBatchesToPaceUploads = 4;
constexpr u64 kMinPacedUpload = 4 << 20;

// Arrays that are resized or joined from tiles are made in waves. What one decodes may take this much, and
// this fraction of the budget. Its tiles are read and submitted so many at a time.
constexpr u64 kMaxWaveBytes = 256 << 20;
constexpr u32 kBudgetOverWave = 12;
constexpr u64 kBytesOfOpenTile = 4096;
constexpr u32 kTilesOpenedTogether = 512;

// A stream is asked whether it is idle at intervals of this fraction of the time waited so far. In a crowd, a
// batch that is noticed late leaves the card no less busy.
constexpr u32 kPollsPerWait = 32;
constexpr u32 kPollsPerCrowdedWait = 8;
constexpr u32 kMinPollMicroseconds = 30;
constexpr u32 kMaxExpectedWaitMicroseconds = 20000;

// A lone batch is asked without a pause from this long before its expected end until this long after.
constexpr u32 kSpinMicroseconds = 120;

}  // namespace jp2cuda::tuning
