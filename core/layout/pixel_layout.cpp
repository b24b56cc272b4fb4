#include "core/layout/pixel_layout.h"

#include "core/layout/formats.h"

namespace jp2cuda {
namespace {

using kernels::Packing;

// Where the colours and any alpha fill a pixel between them, it is stored whole.
void pack_whole_pixels(kernels::PackJob& job) {
  const kernels::SampleTarget first = job.targets[0];
  const u32 channels = job.targets[kernels::PackJob::kAlpha].origin ? 4 : 3;
  if (job.chroma_shift_x || first.step != channels * first.bytes || (first.step > 4 && first.step != 8)) {
    return;
  }
  u8* start = first.origin;
  for (u32 c = 1; c < channels; ++c) start = std::min(start, job.targets[c].origin, std::less());
  if (first.step != 3 && (reinterpret_cast<std::uintptr_t>(start) | first.pitch) % first.step != 0) return;
  for (u32 c = 0; c < channels; ++c) job.pixel_shifts[c] = u8(8 * (job.targets[c].origin - start));
  if (channels == 3) job.alpha_depth = 0;
  job.targets[0].origin = start;
  job.packing = Packing::pixels;
}

}  // namespace

kernels::SampleTarget UnboundTarget::bind(const std::vector<Plane>& planes, u8* scratch) const {
  kernels::SampleTarget bound = samples;
  bound.origin = (plane ? static_cast<u8*>(planes[*plane].data) : scratch) + offset;
  if (plane) bound.pitch = planes[*plane].pitch;
  return bound;
}

UnboundTarget target_of(const ArrayLayout& array, u32 channel) {
  const u32 bytes = bytes_of(array.type);
  return {array.interleaved ? 0 : channel,
          array.interleaved ? u64(channel) * bytes : 0,
          {.bytes = u8(bytes), .step = u16(array.pixel_stride())}};
}

kernels::FloatScale scale_of(const ArrayLayout& array, u32 channel) {
  return {array.scale.empty() ? 1 : array.scale[channel], array.offset.empty() ? 0 : array.offset[channel]};
}

PixelLayout::PixelLayout(const PictureLayout& layout, u32 width) : coding(layout.ycbcr) {
  const FormatInfo format = format_to_write(layout);
  space = format.space;
  has_alpha = format.has_alpha;
  for (int i = 0; i < 4; ++i) {
    const FormatInfo::Place& place = format.places[i];
    targets[i] = {place.plane, place.offset, {nullptr, 0, 0, format.shift, format.sample_bytes, place.step}};
  }
  pack.width = padded_width(format, width);
  pack.depth = pack.alpha_depth = format.depth;
  pack.chroma_shift_x = format.chroma_shift_x;
  pack.chroma_shift_y = format.chroma_shift_y;
  if (layout.format == PixelFormat::v210) pack.packing = Packing::v210;
  if (layout.format == PixelFormat::rgb10a2_le) {
    pack.packing = Packing::pixels;
    pack.alpha_depth = 2;
    for (int i = 0; i < 4; ++i) pack.pixel_shifts[i] = u8(10 * i);
  }
}

PixelLayout::PixelLayout(const ArrayLayout& array, std::span<const u32> colors, std::optional<u32> alpha,
                         u32 width, u32 depth)
    : space(colors.size() == 3 ? ColorSpace::rgb : ColorSpace::gray),
      coding{YcbcrCoding::Matrix::identity, true},
      has_alpha(alpha) {
  const auto aim = [&](std::size_t target, u32 band) {
    targets[target] = target_of(array, band);
    pack.scales[target] = scale_of(array, band);
  };
  for (std::size_t i = 0; i < colors.size(); ++i) aim(i, colors[i]);
  if (alpha) aim(kernels::PackJob::kAlpha, *alpha);
  pack.width = width;
  pack.depth = pack.alpha_depth = u8(depth);
  pack.packing = is_float(array.type) ? Packing::floats : Packing::samples;
}

void PixelLayout::bind(const std::vector<Plane>& planes, u8* scratch, kernels::PackJob& job) const {
  for (int i = 0; i < 4; ++i) {
    if (targets[i].exists()) job.targets[i] = targets[i].bind(planes, scratch);
  }
  if (job.packing == Packing::samples && targets[1].exists() && targets[1].plane == targets[0].plane) {
    pack_whole_pixels(job);
  }
}

}  // namespace jp2cuda
