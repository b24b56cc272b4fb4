// A JPEG 2000 file or codestream in memory: what its headers say, and what decoding it would give.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "jp2cuda/status.h"

namespace jp2cuda {

using Bytes = std::span<const std::uint8_t>;

struct Size {
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  bool operator==(const Size&) const = default;
};

struct Rect {
  std::uint32_t x = 0;
  std::uint32_t y = 0;
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  bool operator==(const Rect&) const = default;
};

enum class ColorSpace { unknown, gray, rgb, ycbcr, xyz, cmyk };

// How YCbCr values stand for colours.
struct YcbcrCoding {
  enum class Matrix { bt601, bt709, bt2020 };
  Matrix matrix = Matrix::bt601;
  bool full_range = false;
  bool operator==(const YcbcrCoding&) const = default;
};

// One plane of the decoded picture: a component, or a palette column, in the order that the file gives.
struct Channel {
  enum class Role { unstated, color, alpha, other };
  std::uint32_t depth = 0;
  bool is_signed = false;
  std::uint32_t step_x = 1;  // pixels from one sample to the next
  std::uint32_t step_y = 1;
  Role role = Role::unstated;
  bool operator==(const Channel&) const = default;
};

struct UuidBox {
  std::array<std::uint8_t, 16> id;
  Bytes data;
};

// The spans point into the bytes that were opened. Coding details are the main header's; tiles may differ.
struct Header {
  enum class Coder { classic, ht, mixed };

  // Code points of ITU-T H.273.
  struct ColorCodes {
    std::uint32_t primaries;
    std::uint32_t transfer;
    bool operator==(const ColorCodes&) const = default;
  };

  Size size;
  std::uint32_t origin_x = 0;  // of the picture on the codestream's reference grid
  std::uint32_t origin_y = 0;
  std::vector<Channel> channels;

  Size tile_size;
  Size tiles;
  std::uint32_t levels = 0;  // the fewest of any component, and so the most that can be dropped
  std::uint32_t layers = 0;
  std::uint32_t profile = 0;  // Rsiz
  Coder coder = Coder::classic;
  bool reversible = false;

  ColorSpace color_space = ColorSpace::unknown;  // by the boxes, or else the codestream
  std::optional<YcbcrCoding> ycbcr;
  std::optional<ColorCodes> color_codes;
  double pixel_aspect = 0;  // width over height; 0 if the file does not say
  Bytes icc_profile;        // never applied
  std::vector<Bytes> xml;
  std::vector<UuidBox> uuids;
};

// The part of an image to decode. What is left out costs no work.
struct Selection {
  std::uint32_t reduce = 0;    // resolution levels to drop
  std::uint32_t layers = 0;    // quality layers to decode; 0 is all
  std::optional<Rect> region;  // in full-size pixels from the top left corner; clipped to the picture
};

// The sizes that a selection decodes to.
struct Extent {
  Size picture;
  std::vector<Size> channels;
};

// What the caller knows or wants about colour.
struct ColorOptions {
  std::vector<std::uint32_t> bands;           // one to four channels to show; empty is automatic
  ColorSpace forced = ColorSpace::unknown;    // overrides the file
  ColorSpace fallback = ColorSpace::unknown;  // for a file that does not say
  std::optional<YcbcrCoding> fallback_ycbcr;
};

// Which channels make up the picture, and what their values mean.
struct Appearance {
  ColorSpace space = ColorSpace::unknown;
  YcbcrCoding ycbcr;
  std::vector<std::uint32_t> colors;  // one channel for gray, four for CMYK, otherwise three
  std::optional<std::uint32_t> alpha;
  bool operator==(const Appearance&) const = default;
};

// The coding that video of this height has by convention: limited range, BT.601 for SD and BT.709 above.
JP2CUDA_API YcbcrCoding usual_video_coding(std::uint32_t height);

// Cheap to copy and safe to share between threads. Decoding it again does not index it again.
class JP2CUDA_API Image {
 public:
  // Takes a JP2, JPH or JPX file, a jp2c box or a bare codestream. The bytes must outlive every copy of the
  // image and every frame decoded from it; `owner` is released once they are no longer needed.
  static Result<Image> open(Bytes bytes, std::shared_ptr<const void> owner = nullptr) noexcept;

  const Header& header() const noexcept;
  Result<Extent> extent(const Selection& selection = {}) const noexcept;
  Result<Appearance> appearance(const ColorOptions& options = {}) const noexcept;

  struct Source;
  const Source& source() const noexcept { return *source_; }

 private:
  explicit Image(std::shared_ptr<const Source> source) : source_(std::move(source)) {}
  std::shared_ptr<const Source> source_;
};

}  // namespace jp2cuda
