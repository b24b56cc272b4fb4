// A picture as an array of numbers: which channels it has, and how they lie in memory.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "jp2cuda/color.h"

namespace jp2cuda {

enum class SampleType : std::uint8_t { uint8, int8, uint16, int16, uint32, int32, float16, float32 };

constexpr std::uint32_t bytes_of(SampleType type) {
  constexpr std::uint32_t kBytes[] = {1, 1, 2, 2, 4, 4, 2, 4};
  return kBytes[std::uint32_t(type)];
}

constexpr bool is_float(SampleType type) { return type >= SampleType::float16; }
constexpr bool is_signed(SampleType type) { return is_float(type) || std::uint32_t(type) % 2 == 1; }

// Channels at the picture's size. An integer type must hold their values.
struct ArrayLayout {
  // A channel of the file with its own values, or one of the picture's. Those are unsigned and of full range,
  // and have the depth of its deepest colour, or 8 bits if that is more.
  struct Band {
    enum class Of { file, color, alpha };
    std::uint32_t index = 0;  // among the file's channels; or 0 for gray, and 0 to 2 for RGB
    Of of = Of::file;
    bool operator==(const Band&) const = default;
  };

  SampleType type = SampleType::uint8;
  std::optional<Appearance> picture;  // if any band is one of its
  std::vector<Band> bands;

  // One plane with the channels side by side, or else a plane for each.
  bool interleaved = true;

  // Bytes from one pixel to the next; 0 leaves no gaps. Only device memory may have gaps.
  std::uint32_t column_stride = 0;

  // Floats are value * scale + offset. Each is empty, or has a number for each band.
  std::vector<float> scale;
  std::vector<float> offset;

  std::uint64_t pixel_bytes() const { return bytes_of(type) * (interleaved ? bands.size() : 1); }
  std::uint64_t pixel_stride() const { return column_stride > 0 ? column_stride : pixel_bytes(); }
};

enum class ArrayColor {
  standard,  // YCbCr becomes RGB, and nothing else changes
  raw,       // the channels, with the file's values
  srgb,      // the picture as it should look: gray or RGB, then any alpha

  // For a file of another format: as `standard`, with an ICC profile for the label. Colours that none can
  // describe, such as CIELab or YCCK, become sRGB.
  portable,
};

struct ArrayPlan {
  ArrayLayout layout;                   // of the smallest type that holds every value
  std::optional<ColorRequest> request;  // if it is submitted with a transform, of the layout's picture
  bool is_managed = false;              // ColorContext::manage bears on it

  // The label of the result.
  std::uint32_t depth = 0;                 // of the deepest band
  ColorSpace space = ColorSpace::unknown;  // of the first bands; unknown if nothing says, or it is not listed
  bool has_own_space = false;              // they are in a colour space of JPEG 2000's own
  std::vector<std::uint8_t> profile;       // only if it is portable
  bool premultiplied = false;
};

// The context's bands may be any number, and may repeat.
JP2CUDA_API Result<ArrayPlan> plan_array(const Image& image, const ColorContext& context = {},
                                         ArrayColor color = ArrayColor::standard) noexcept;

// The depth, sign and role that one of the layout's bands has in the array.
JP2CUDA_API Channel band_format(const Image& image, const ArrayLayout& layout,
                                ArrayLayout::Band band) noexcept;

}  // namespace jp2cuda
