// Chooses the kernel and the grid for each launch. CUDA and the emulator both come through here.
#pragma once

#include "kernels/classic/decode_blocks.cuh"
#include "kernels/classic/write_coefficients.cuh"
#include "kernels/copy.cuh"
#include "kernels/ht/decode_quads.cuh"
#include "kernels/ht/decode_refinement.cuh"
#include "kernels/ht/decode_samples.cuh"
#include "kernels/join.cuh"
#include "kernels/launch.h"
#include "kernels/pack/pack.cuh"
#include "kernels/wavelet/finish.cuh"
#include "kernels/wavelet/level.cuh"

namespace jp2cuda::kernels {

struct Shape {
  u32 blocks;
  u32 threads;
  bool cooperative;  // its threads meet at barriers or shuffles
};

constexpr Shape independent(u64 total, u32 threads) {
  return {u32(ceil_div(total, threads)), threads, false};
}
constexpr Shape cooperative(u64 total, u32 threads) { return {u32(ceil_div(total, threads)), threads, true}; }

template <class Start>
void choose_kernel(const JoinLaunch& launch, Start& start) {
  start(join_segments, independent(u64(launch.count) * tuning::kWarp, tuning::kPlainThreads), launch);
}

template <class Start>
void choose_kernel(const ClassicLaunch& launch, Start& start) {
  if (launch.step == ClassicLaunch::Step::passes) {
    return start(launch.styled ? decode_classic_blocks<true> : decode_classic_blocks<false>,
                 cooperative(u64(launch.warp_count) * tuning::kWarp, tuning::kClassicThreads), launch);
  }
  const u64 writers = u64(launch.warp_count) * tuning::kWritersOfClassicWarp * tuning::kPlainThreads;
  start(write_classic_coefficients,
        independent(writers + u64(launch.clears.count) * tuning::kWarp, tuning::kPlainThreads), launch);
}

template <class Start>
void choose_kernel(const HtLaunch& launch, Start& start) {
  const u64 serial_threads = u64(ceil_div(launch.count, launch.lanes)) * tuning::kWarp;
  switch (launch.step) {
    case HtLaunch::Step::quads:
      return start(decode_ht_quads, cooperative(serial_threads, tuning::kHtQuadThreads), launch);
    case HtLaunch::Step::refinement:
      return start(decode_ht_refinement, independent(serial_threads, tuning::kHtQuadThreads), launch);
    case HtLaunch::Step::samples:
      return start(
          decode_ht_samples,
          cooperative(u64(launch.count + launch.clears.count) * tuning::kWarp, tuning::kHtSampleThreads),
          launch);
  }
}

constexpr Shape shape_of_strips(u32 strips) {
  return cooperative(u64(ceil_div(strips, kStripsOfWarp)) * tuning::kWarp, tuning::kWaveletThreads);
}

template <class Start>
void choose_kernel(const LevelLaunch& launch, Start& start) {
  start(launch.reversible ? synthesize_level<Reversible53> : synthesize_level<Irreversible97>,
        shape_of_strips(launch.strips), launch);
}

template <class Start>
void choose_kernel(const FinishLaunch& launch, Start& start) {
  auto* const one = launch.reversible ? finish_samples<Reversible53, 1> : finish_samples<Irreversible97, 1>;
  auto* const three = launch.reversible ? finish_samples<Reversible53, 3> : finish_samples<Irreversible97, 3>;
  start(launch.color_transform ? three : one, shape_of_strips(launch.strips), launch);
}

template <class Start>
void choose_kernel(const MapLaunch& launch, Start& start) {
  start(map_channels, Shape{launch.blocks, tuning::kPlainThreads, false}, launch);
}

template <class Start>
void choose_kernel(const PackJob& job, Start& start) {
  start(pack_picture, Shape{job.blocks(), tuning::kPlainThreads, false}, job);
}

template <class Start>
void choose_kernel(const PackLaunch& launch, Start& start) {
  start(pack_pictures, Shape{launch.blocks, tuning::kPlainThreads, true}, launch);
}

template <class Start>
void choose_kernel(const CopyLaunch& launch, Start& start) {
  start(copy_rectangles, Shape{launch.blocks, tuning::kPlainThreads, false}, launch);
}

// Calls start(kernel, shape, arguments) once.
template <class Start>
void dispatch(const Launch& launch, Start start) {
  std::visit([&](const auto& arguments) { choose_kernel(arguments, start); }, launch);
}

}  // namespace jp2cuda::kernels
