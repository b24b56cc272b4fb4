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
    const auto in_style = [&]<bool kHasSolos>(std::bool_constant<kHasSolos>) {
      return launch.styled ? &decode_classic_blocks<true, kHasSolos>
                           : &decode_classic_blocks<false, kHasSolos>;
    };
    return start(launch.has_solos ? in_style(std::true_type()) : in_style(std::false_type()),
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

// Gives kernel_for the type of a wavelet launch's filter.
template <class WaveletLaunch, class KernelFor>
auto* with_filter(const WaveletLaunch& launch, KernelFor kernel_for) {
  using std::type_identity;
  if (launch.levels) {
    return launch.reversible ? kernel_for(type_identity<AnyReversible>())
                             : kernel_for(type_identity<AnyIrreversible>());
  }
  if (launch.is_narrow) {
    return launch.reversible ? kernel_for(type_identity<Narrow<Reversible53>>())
                             : kernel_for(type_identity<Narrow<Irreversible97>>());
  }
  return launch.reversible ? kernel_for(type_identity<Reversible53>())
                           : kernel_for(type_identity<Irreversible97>());
}

template <class Start>
void choose_kernel(const LevelLaunch& launch, Start& start) {
  const auto kernel_for = []<class Filter>(std::type_identity<Filter>) { return &synthesize_level<Filter>; };
  start(with_filter(launch, kernel_for), shape_of_strips(launch.strips), launch);
}

template <class Start>
void choose_kernel(const FinishLaunch& launch, Start& start) {
  const auto kernel_for = [&]<class Filter>(std::type_identity<Filter>) {
    return launch.color_transform ? &finish_samples<Filter, 3> : &finish_samples<Filter, 1>;
  };
  start(with_filter(launch, kernel_for), shape_of_strips(launch.strips), launch);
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

template <class Start>
void choose_kernel(const ResampleLaunch& launch, Start& start) {
  start(resample_arrays, Shape{launch.blocks, tuning::kPlainThreads, true}, launch);
}

// Calls start(kernel, shape, arguments) once.
template <class Start>
void dispatch(const Launch& launch, Start start) {
  std::visit([&](const auto& arguments) { choose_kernel(arguments, start); }, launch);
}

}  // namespace jp2cuda::kernels
