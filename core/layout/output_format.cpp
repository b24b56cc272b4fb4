#include "core/layout/output_format.h"

#include <limits>

#include "core/base/limits.h"
#include "core/color/interpretation.h"
#include "core/image/source.h"
#include "core/layout/formats.h"
#include "kernels/sample_target.h"

namespace jp2cuda {
namespace {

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
  const FormatInfo& format = format_info(layout.format);
  if (format.space == ColorSpace::ycbcr && layout.ycbcr.matrix == YcbcrCoding::Matrix::identity) {
    fail(Code::bad_request, format.name, " needs a matrix for YCbCr, such as that of ColorPlan::ycbcr");
  }
  return format.sample_bytes;
}

Channel checked_format(const Header& header, const ArrayLayout& layout, ArrayLayout::Band band) {
  using Of = ArrayLayout::Band::Of;
  if (band.of == Of::file) {
    check_band(band.index, header.channels.size());
    return header.channels[band.index];
  }
  if (!layout.picture || (band.of == Of::alpha ? !layout.picture->alpha
                                               : band.index >= converted_count(layout.picture->space))) {
    fail(Code::bad_request, "a band is not among its picture's; take the layout from plan_array");
  }
  return {.depth = converted_depth(header, *layout.picture)};
}

u32 check_layout(const Image::Source& source, const ArrayLayout& layout, Memory memory) {
  if (layout.bands.empty()) fail(Code::bad_request, "an array needs at least one channel");
  if (layout.picture) check_appearance(source.header, *layout.picture);
  for (const ArrayLayout::Band& band : layout.bands) {
    check_type(checked_format(source.header, layout, band), layout.type);
  }
  check_arrangement(layout, memory);
  return bytes_of(layout.type);
}

// An array's own bytes, without those that its pixel stride passes over.
u64 total_bytes(const std::vector<PlaneSize>& sizes, const Area& area, const OutputFormat& format) {
  if (const auto* array = std::get_if<ArrayLayout>(&format.layout)) {
    return area.count() * array->bands.size() * bytes_of(array->type);
  }
  u64 bytes = 0;
  for (const PlaneSize& plane : sizes) bytes += plane.row_bytes * plane.rows;
  return bytes;
}

}  // namespace

void check_type(const Channel& channel, SampleType type) {
  constexpr const char* kNames[] = {"uint8", "int8", "uint16", "int16", "uint32", "int32"};
  if (is_float(type) || (channel.is_signed ? is_signed(type) && channel.depth <= 8 * bytes_of(type)
                                           : channel.depth + is_signed(type) <= 8 * bytes_of(type))) {
    return;
  }
  fail(Code::bad_request, channel.is_signed ? "signed" : "unsigned", " samples of ", channel.depth,
       " bits do not fit in ", kNames[u32(type)]);
}

void check_arrangement(const ArrayLayout& layout, Memory memory) {
  for (const std::vector<float>* numbers : {&layout.scale, &layout.offset}) {
    if (!numbers->empty() && (numbers->size() != layout.bands.size() || !is_float(layout.type))) {
      fail(Code::bad_request, "a scale or an offset needs floats, and a number for each of the ",
           layout.bands.size(), " channels");
    }
  }
  const u64 stride = layout.pixel_stride();
  if (stride < layout.pixel_bytes() || stride % bytes_of(layout.type) != 0 ||
      (stride > layout.pixel_bytes() && memory != Memory::device)) {
    fail(Code::bad_request, "pixels of ", layout.pixel_bytes(), " bytes cannot lie ", stride, " bytes apart");
  }
  check_limit(stride, std::numeric_limits<decltype(kernels::SampleTarget::step)>::max(),
              "bytes from one pixel to the next");
}

std::vector<PlaneSize> plane_sizes_of(const Image::Source& source, const Area& area,
                                      const OutputFormat& format) {
  return std::visit([&](const auto& layout) { return sizes_for(source.extent(area), layout); },
                    format.layout);
}

u64 bytes_of_planes(const Image::Source& source, const Area& area, const OutputFormat& format) {
  return total_bytes(plane_sizes_of(source, area, format), area, format);
}

u64 check_destination(const Image::Source& source, const Area& whole, const OutputFormat& format,
                      const Destination& destination) {
  const std::vector<PlaneSize> sizes = plane_sizes_of(source, whole, format);
  const u32 unit = std::visit(
      [&](const auto& layout) { return check_layout(source, layout, destination.memory); }, format.layout);
  if (format.color && std::holds_alternative<ChannelLayout>(format.layout)) {
    fail(Code::bad_request, "a colour transform needs a PictureLayout or an ArrayLayout");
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
  return total_bytes(sizes, whole, format);
}

}  // namespace jp2cuda
