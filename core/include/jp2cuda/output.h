// Where decoded samples go, and in what layout.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "jp2cuda/array.h"
#include "jp2cuda/image.h"

namespace jp2cuda {

// Each has the layout of GStreamer's video format of the same name.
enum class PixelFormat {
  gray8,
  gray16_le,
  rgb,
  bgr,
  rgba,
  bgra,
  argb,
  rgbx,
  bgrx,
  rgbp,
  gbr,
  gbr_10le,
  gbr_12le,
  gbr_16le,
  rgb10a2_le,
  argb64,
  i420,
  i420_10le,
  i420_12le,
  y42b,
  i422_10le,
  i422_12le,
  y444,
  y444_10le,
  y444_12le,
  y444_16le,
  ayuv,
  ayuv64,
  nv12,
  p010_10le,

  // A row of these has whole pairs of pixels, or for v210 groups of six, filled up with its last pixel.
  uyvy,
  y210,
  v210,
};

struct FormatInfo {
  // Where a channel's samples lie.
  struct Place {
    std::uint8_t plane = 0;
    std::uint8_t offset = 0;  // bytes
    std::uint8_t step = 0;    // bytes from one sample to the next; 0 if the format has no such channel
  };

  PixelFormat format;
  const char* name;
  ColorSpace space;  // gray, rgb or ycbcr
  std::uint8_t depth;
  std::uint8_t sample_bytes;
  std::uint8_t shift;  // of a sample within those bytes
  std::uint8_t chroma_shift_x;
  std::uint8_t chroma_shift_y;
  bool has_alpha;   // false if the fourth place is only padding
  Place places[4];  // R, G, B or Y, Cb, Cr; then alpha. Where samples share words, the first is a word
};

JP2CUDA_API std::span<const FormatInfo> pixel_formats() noexcept;
JP2CUDA_API const FormatInfo& format_info(PixelFormat format) noexcept;

// A picture to look at: upsampled and converted as far as the format needs.
struct PictureLayout {
  PixelFormat format = PixelFormat::rgb;
  Appearance appearance;  // of the source; from Image::appearance
  YcbcrCoding ycbcr;      // of the output, if the format is YCbCr or the matrix is `identity`

  // Write only the first plane of a planar YCbCr format. Where a frame is put together from several images, a
  // row may share its chroma with another image's.
  bool luma_only = false;
};

// A plane for each channel, at its own size and with its values unchanged.
struct ChannelLayout {
  std::uint32_t sample_bytes = 4;  // 1, 2 or 4; signed channels are two's complement
};

using Layout = std::variant<ChannelLayout, PictureLayout, ArrayLayout>;

// The bytes that are written in one plane. Nothing between the rows is touched.
struct PlaneSize {
  std::size_t row_bytes = 0;
  std::size_t rows = 0;
};

JP2CUDA_API Result<std::vector<PlaneSize>> plane_sizes(const Extent& extent, const Layout& layout) noexcept;

// Both members are multiples of the size of a sample.
struct Plane {
  void* data = nullptr;
  std::size_t pitch = 0;
};

enum class Memory {
  host,
  pinned,  // page-locked host memory, which the GPU fills with no further copy
  device,  // of the decoder's CUDA context
};

struct Destination {
  Layout layout;
  Memory memory = Memory::host;
  std::vector<Plane> planes;

  // A CUDA stream whose work, as queued at submit(), must end before the planes are written. Null is none, so
  // the default stream must be named: as cudaStreamLegacy or cudaStreamPerThread.
  void* after_stream = nullptr;

  // In place of that, the work that cudaStreamLegacy has when the kernels are queued. A batch asks once for
  // all its pictures, so it costs submit() nothing.
  bool after_legacy_stream = false;
};

}  // namespace jp2cuda
