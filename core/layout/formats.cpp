#include "core/layout/formats.h"

#include <array>

#include "core/base/error.h"
#include "kernels/types.h"

namespace jp2cuda {
namespace {

using F = PixelFormat;
constexpr auto kRgb = ColorSpace::rgb;
constexpr auto kYcbcr = ColorSpace::ycbcr;

constexpr u8 bytes_for(u8 depth) { return depth > 8 ? 2 : 1; }

// `order` has a digit for each plane: the channel that it holds.
constexpr FormatInfo planar(F format, const char* name, ColorSpace space, u8 depth, std::string_view order,
                            u8 shift_x = 0, u8 shift_y = 0) {
  FormatInfo info{format, name, space, depth, bytes_for(depth), 0, shift_x, shift_y, false, {}};
  for (std::size_t plane = 0; plane < order.size(); ++plane) {
    info.places[order[plane] - '0'] = {u8(plane), 0, info.sample_bytes};
  }
  return info;
}

// `order` has a digit for each sample of a pixel.
constexpr FormatInfo packed(F format, const char* name, ColorSpace space, u8 depth, std::string_view order,
                            bool alpha) {
  FormatInfo info{format, name, space, depth, bytes_for(depth), 0, 0, 0, alpha, {}};
  for (std::size_t i = 0; i < order.size(); ++i) {
    info.places[order[i] - '0'] = {0, u8(i * info.sample_bytes), u8(order.size() * info.sample_bytes)};
  }
  return info;
}

// In the order of the enumeration.
constexpr std::array kFormats = {
    planar(F::gray8, "GRAY8", ColorSpace::gray, 8, "0"),
    planar(F::gray16_le, "GRAY16_LE", ColorSpace::gray, 16, "0"),
    packed(F::rgb, "RGB", kRgb, 8, "012", false),
    packed(F::bgr, "BGR", kRgb, 8, "210", false),
    packed(F::rgba, "RGBA", kRgb, 8, "0123", true),
    packed(F::bgra, "BGRA", kRgb, 8, "2103", true),
    packed(F::argb, "ARGB", kRgb, 8, "3012", true),
    packed(F::rgbx, "RGBx", kRgb, 8, "0123", false),
    packed(F::bgrx, "BGRx", kRgb, 8, "2103", false),
    planar(F::rgbp, "RGBP", kRgb, 8, "012"),
    planar(F::gbr, "GBR", kRgb, 8, "120"),
    planar(F::gbr_10le, "GBR_10LE", kRgb, 10, "120"),
    planar(F::gbr_12le, "GBR_12LE", kRgb, 12, "120"),
    planar(F::gbr_16le, "GBR_16LE", kRgb, 16, "120"),
    FormatInfo{F::rgb10a2_le, "RGB10A2_LE", kRgb, 10, 4, 0, 0, 0, true, {{0, 0, 4}, {}, {}, {}}},
    packed(F::argb64, "ARGB64", kRgb, 16, "3012", true),
    planar(F::i420, "I420", kYcbcr, 8, "012", 1, 1),
    planar(F::i420_10le, "I420_10LE", kYcbcr, 10, "012", 1, 1),
    planar(F::i420_12le, "I420_12LE", kYcbcr, 12, "012", 1, 1),
    planar(F::y42b, "Y42B", kYcbcr, 8, "012", 1),
    planar(F::i422_10le, "I422_10LE", kYcbcr, 10, "012", 1),
    planar(F::i422_12le, "I422_12LE", kYcbcr, 12, "012", 1),
    planar(F::y444, "Y444", kYcbcr, 8, "012"),
    planar(F::y444_10le, "Y444_10LE", kYcbcr, 10, "012"),
    planar(F::y444_12le, "Y444_12LE", kYcbcr, 12, "012"),
    planar(F::y444_16le, "Y444_16LE", kYcbcr, 16, "012"),
    packed(F::ayuv, "AYUV", kYcbcr, 8, "3012", true),
    packed(F::ayuv64, "AYUV64", kYcbcr, 16, "3012", true),
    FormatInfo{F::nv12, "NV12", kYcbcr, 8, 1, 0, 1, 1, false, {{0, 0, 1}, {1, 0, 2}, {1, 1, 2}, {}}},
    FormatInfo{
        F::p010_10le, "P010_10LE", kYcbcr, 10, 2, 6, 1, 1, false, {{0, 0, 2}, {1, 0, 4}, {1, 2, 4}, {}}},
    FormatInfo{F::uyvy, "UYVY", kYcbcr, 8, 1, 0, 1, 0, false, {{0, 1, 2}, {0, 0, 4}, {0, 2, 4}, {}}},
    FormatInfo{F::y210, "Y210", kYcbcr, 10, 2, 6, 1, 0, false, {{0, 0, 4}, {0, 2, 8}, {0, 6, 8}, {}}},
    FormatInfo{F::v210, "v210", kYcbcr, 10, 4, 0, 1, 0, false, {{0, 0, 4}, {}, {}, {}}},
};

}  // namespace

u32 padded_width(const FormatInfo& format, u32 width) {
  if (format.format == F::v210) return round_up(width, 6);
  return format.chroma_shift_x && format.places[1].plane == 0 ? round_up(width, 2) : width;
}

std::vector<PlaneSize> sizes_for(const Extent& extent, const PictureLayout& layout) {
  const FormatInfo info = format_to_write(layout);
  const u64 width = padded_width(info, extent.picture.width);
  if (info.format == F::v210) return {{width / 6 * 16, extent.picture.height}};
  std::vector<PlaneSize> sizes;
  for (int i = 0; i < 4; ++i) {
    const FormatInfo::Place& place = info.places[i];
    if (place.step == 0) continue;
    const bool chroma = i == 1 || i == 2;
    sizes.resize(std::max<std::size_t>(sizes.size(), place.plane + 1));
    sizes[place.plane] = {ceil_div<u64>(width, chroma ? 1 << info.chroma_shift_x : 1) * place.step,
                          ceil_div<u64>(extent.picture.height, chroma ? 1 << info.chroma_shift_y : 1)};
  }
  return sizes;
}

std::vector<PlaneSize> sizes_for(const Extent& extent, const ChannelLayout& layout) {
  const u64 bytes = layout.sample_bytes;
  if (bytes != 1 && bytes != 2 && bytes != 4) {
    fail(Code::bad_request, "a sample takes 1, 2 or 4 bytes, not ", bytes);
  }
  std::vector<PlaneSize> sizes;
  sizes.reserve(extent.channels.size());
  for (const Size& channel : extent.channels) sizes.push_back({channel.width * bytes, channel.height});
  return sizes;
}

// Nothing follows a row's last pixel.
std::vector<PlaneSize> sizes_for(const Extent& extent, const ArrayLayout& layout) {
  const auto [width, height] = extent.picture;
  const u64 row_bytes = width == 0 ? 0 : (width - 1) * layout.pixel_stride() + layout.pixel_bytes();
  return std::vector<PlaneSize>(layout.interleaved ? 1 : layout.bands.size(), {row_bytes, height});
}

FormatInfo format_to_write(const PictureLayout& layout) {
  if (std::size_t(layout.format) >= kFormats.size()) fail(Code::bad_request, "unknown pixel format");
  FormatInfo info = format_info(layout.format);
  if (!layout.luma_only) return info;
  if (info.space != kYcbcr || info.places[1].plane == 0) {
    fail(Code::bad_request, info.name, " has no plane of luma alone");
  }
  info.places[1] = info.places[2] = {};
  info.chroma_shift_x = info.chroma_shift_y = 0;
  return info;
}

std::span<const FormatInfo> pixel_formats() noexcept { return kFormats; }

const FormatInfo& format_info(PixelFormat format) noexcept { return kFormats[std::size_t(format)]; }

Result<std::vector<PlaneSize>> plane_sizes(const Extent& extent, const Layout& layout) noexcept {
  return guarded(
      [&] { return std::visit([&](const auto& kind) { return sizes_for(extent, kind); }, layout); });
}

}  // namespace jp2cuda
