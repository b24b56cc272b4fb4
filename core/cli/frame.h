// One picture of an input, and what its container says of it.
#pragma once

#include "core/media/mxf/descriptor.h"
#include "jp2cuda/jp2cuda.h"

namespace jp2cuda::cli {

struct CodedFrame {
  const Image& image() const { return fields.front(); }
  std::uint32_t field_count() const { return std::uint32_t(fields.size()); }

  // A region of two fields starts on a row of the top one, and has as many rows of each.
  Selection of_field(Selection selection) const {
    if (auto& region = selection.region; region && fields.size() == 2) {
      region->y /= 2;
      region->height -= region->height / 2;
    }
    return selection;
  }

  // The file's, for the pixels that are left.
  std::optional<Header::Resolution> resolution(const Selection& selection) const;

  // The user's, with what the package says.
  ColorContext color_context(ColorContext context) const;

  // Colours that cannot be converted keep their values and their label, with a warning.
  ColorPlan plan_colors(const ColorManager& colors, const ColorContext& users, ColorGoal goal) const;

  std::vector<Image> fields;                     // one, or the top and the bottom field, which are alike
  std::optional<media::PictureFormat> format;  // of a package
  Bytes bytes;                                   // empty if the file is read by ranges
};

}  // namespace jp2cuda::cli
