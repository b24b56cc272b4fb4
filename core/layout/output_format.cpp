#include "core/layout/output_format.h"

#include <limits>

#include "core/codestream/limits.h"
#include "core/codestream/source.h"
#include "core/color/interpretation.h"
#include "core/layout/formats.h"
#include "kernels/sample_target.h"

namespace jp2cuda {
namespace {

// Nothing follows a row's last pixel.
std::vector<PlaneSize> sizes_for(const Extent& extent, const ArrayLayout& layout) {
  const auto [width, height] = extent.picture;
  const u64 row_bytes = width == 0 ? 0 : (width - 1) * layout.pixel_stride() + layout.pixel_bytes();
  return std::vector<PlaneSize>(layout.interleaved ? 1 : layout.channel_count(), {row_bytes, height});
}

// Each of these gives the size of a sample.
u32 check_layout(const Image::Source& source, const ChannelLayout& layout, Memory /*memory*/) {
  for (const Channel& channel : source.header.channels) {
    if (channel.depth > 8 * layout.sample_bytes) {
      fail(Code::bad_request, "samples of ", channel.depth, " bits do not fit in ", layout.sample_bytes,
           " bytes");
    }
  }
  return layout.sample_bytes;
}

u32 check_layout(const Image::Source& source, const PictureLayout& layout, Memory /*memory*/) {
  check_appearance(source.header, layout.appearance);
  return format_info(layout.format).sample_bytes;
}

void check_type(const Channel& channel, SampleType type) {
  constexpr const char* kNames[] = {"uint8", "int8", "uint16", "int16", "uint32", "int32"};
  const bool is_signed = type == SampleType::int8 || type == SampleType::int16 || type == SampleType::int32;
  if (is_float(type) || (channel.is_signed ? is_signed && channel.depth <= 8 * bytes_of(type)
                                           : channel.depth + is_signed <= 8 * bytes_of(type))) {
    return;
  }
  fail(Code::bad_request, channel.is_signed ? "signed" : "unsigned", " samples of ", channel.depth,
       " bits do not fit in ", kNames[u32(type)]);
}

u32 check_layout(const Image::Source& source, const ArrayLayout& layout, Memory memory) {
  const std::vector<Channel>& channels = source.header.channels;
  if (layout.channel_count() == 0) fail(Code::bad_request, "an array needs at least one channel");
  if (layout.picture) {
    check_appearance(source.header, *layout.picture);
    check_type({.depth = layout.picture_depth(source)}, layout.type);
  }
  for (const u32 band : layout.bands) {
    check_band(source.header, band);
    check_type(channels[band], layout.type);
  }
  for (const std::vector<float>* numbers : {&layout.scale, &layout.offset}) {
    if (!numbers->empty() && (numbers->size() != layout.channel_count() || !is_float(layout.type))) {
      fail(Code::bad_request, "a scale or an offset needs floats, and a number for each of the ",
           layout.channel_count(), " channels");
    }
  }
  const u64 stride = layout.pixel_stride();
  if (stride < layout.pixel_bytes() || stride % bytes_of(layout.type) != 0 ||
      (stride > layout.pixel_bytes() && memory != Memory::device)) {
    fail(Code::bad_request, "pixels of ", layout.pixel_bytes(), " bytes cannot lie ", stride, " bytes apart");
  }
  check_limit(stride, std::numeric_limits<decltype(kernels::SampleTarget::step)>::max(),
              "bytes from one pixel to the next");
  return bytes_of(layout.type);
}

}  // namespace

u32 ArrayLayout::picture_depth(const Image::Source& source) const {
  u32 depth = 8;
  for (const u32 channel : picture.value().colors) {
    depth = std::max(depth, source.header.channels[channel].depth);
  }
  return depth;
}

OutputFormat::OutputFormat(const Layout& layout, const ColorTransform& transform) : color(transform.stage()) {
  std::visit([&](const auto& kind) { this->layout = kind; }, layout);
}

std::vector<PlaneSize> plane_sizes_of(const Image::Source& source, const Area& area,
                                      const OutputFormat& format) {
  return std::visit([&](const auto& layout) { return sizes_for(source.extent(area), layout); },
                    format.layout);
}

u64 bytes_of_planes(const Image::Source& source, const Area& area, const OutputFormat& format) {
  if (const auto* array = std::get_if<ArrayLayout>(&format.layout)) {
    return area.count() * array->channel_count() * bytes_of(array->type);
  }
  u64 bytes = 0;
  for (const PlaneSize& plane : plane_sizes_of(source, area, format)) bytes += plane.row_bytes * plane.rows;
  return bytes;
}

void check_destination(const Image::Source& source, const Area& whole, const OutputFormat& format,
                       const Destination& destination) {
  const std::vector<PlaneSize> sizes = plane_sizes_of(source, whole, format);
  const u32 unit = std::visit(
      [&](const auto& layout) { return check_layout(source, layout, destination.memory); }, format.layout);
  if (format.color && std::holds_alternative<ChannelLayout>(format.layout)) {
    fail(Code::bad_request, "a colour transform needs a PictureLayout");
  }
  if (destination.planes.size() != sizes.size()) {
    fail(Code::bad_request, "the destination has ", destination.planes.size(), " planes, but needs ",
         sizes.size());
  }
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const Plane& plane = destination.planes[i];
    if (sizes[i].row_bytes == 0 || sizes[i].rows == 0) continue;
    if (!plane.data || plane.pitch < sizes[i].row_bytes) {
      fail(Code::bad_request, "plane ", i, " needs memory with a pitch of at least ", sizes[i].row_bytes,
           " bytes");
    }
    if ((reinterpret_cast<std::uintptr_t>(plane.data) | plane.pitch) % unit != 0) {
      fail(Code::bad_request, "plane ", i, " needs an address and a pitch that are multiples of ", unit);
    }
  }
}

}  // namespace jp2cuda
