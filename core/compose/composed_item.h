// An array that the engine cannot write as it decodes: it is resized, flipped, or joined from a mosaic's
// tiles.
#pragma once

#include <atomic>
#include <functional>

#include "core/compose/view.h"
#include "core/layout/output_format.h"
#include "jp2cuda/decoder.h"

namespace jp2cuda {

struct ComposedItem {
  // How a mosaic's tiles are decoded. Items that agree in it share them.
  struct TileChoice {
    const Mosaic* mosaic;
    u32 level;
    u32 reduce;
    u32 layers;
    ArrayColor color;
    ColorContext colors;

    bool operator==(const TileChoice&) const = default;
  };

  // One or the other.
  std::optional<Image> picture;
  std::shared_ptr<const Mosaic> mosaic;

  View view;
  bool flips = false;
  TileChoice choice{};
  OutputFormat picture_format;  // an interleaved array

  // What is decoded.
  u32 tile_channels = 0;
  SampleType tile_type = SampleType::uint8;

  // The result. The index of each band counts the tiles' channels, plane by plane.
  ArrayLayout layout;
  kernels::Number number{};
  Destination destination;
  std::function<void()> epilogue;  // as in Item

  // Its outcome, once it has finished.
  Frame frame{};
  std::string warning;
  std::atomic<bool> finished = false;

  u64 pixel_bytes() const { return u64(tile_channels) * bytes_of(tile_type); }
};

}  // namespace jp2cuda
