// What a jp2cuda_selection asks of an image: which pixels, and which channels in what colours.
#pragma once

#include "core/compose/composed_item.h"
#include "jp2cuda/jp2cuda_c.h"

namespace jp2cuda::c_api {

// What the caller says of a picture's samples.
ColorContext stated_colors(jp2cuda_color_space space, jp2cuda_matrix matrix, jp2cuda_range range);

Framing framing_of(const jp2cuda_selection& asked);
View view_of(const jp2cuda_image& image, const Framing& framing);

struct ArrayChoice {
  // Throws if the selection does not suit the image.
  ArrayChoice(const jp2cuda_image& image, const jp2cuda_selection* given_selection);

  // The depth and the sign of one of the array's channels.
  Channel format_of(const jp2cuda_image& image, u32 channel) const;

  Framing framing;
  bool flips;
  ArrayColor color;
  ColorContext colors;  // of a mosaic, with what its level states, and with no bands
  ArrayPlan plan;       // of a picture
  jp2cuda_shape shape{};

  // If the engine cannot write it as it decodes, whatever the destination. Then for each of the array's
  // channels, its place among those that are decoded.
  std::optional<View> view;
  std::vector<u32> channels;
};

}  // namespace jp2cuda::c_api
