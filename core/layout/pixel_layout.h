// Where the channels of a picture or an array go among a destination's planes.
#pragma once

#include "core/layout/output_format.h"
#include "kernels/pack_jobs.h"

namespace jp2cuda {

// A SampleTarget whose memory is not known yet: a plane of the destination, or else the scratch memory.
struct UnboundTarget {
  std::optional<u32> plane;
  u64 offset = 0;
  kernels::SampleTarget samples{};

  bool exists() const { return samples.step > 0; }
  kernels::SampleTarget bind(const std::vector<Plane>& planes, u8* scratch) const;
};

UnboundTarget target_of(const ArrayLayout& array, u32 channel);
kernels::FloatScale scale_of(const ArrayLayout& array, u32 channel);

// What a pack step writes: a pixel format, or some of an array's bands.
struct PixelLayout {
  PixelLayout(const PictureLayout& layout, u32 width);

  // `colors` are none, one or three places among the array's bands.
  PixelLayout(const ArrayLayout& array, std::span<const u32> colors, std::optional<u32> alpha, u32 width,
              u32 depth);

  // Sets the job's targets, and how they are packed.
  void bind(const std::vector<Plane>& planes, u8* scratch, kernels::PackJob& job) const;

  ColorSpace space;
  YcbcrCoding coding;
  bool has_alpha;  // false if the fourth target is only padding
  std::array<UnboundTarget, 4> targets{};
  kernels::PackJob pack{};  // its sources and conversion have yet to be set
};

}  // namespace jp2cuda
