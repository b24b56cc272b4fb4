#include "core/api/c/array_choice.h"

#include "core/api/c/boundary.h"
#include "core/base/limits.h"
#include "core/image/source.h"

namespace jp2cuda::c_api {
namespace {

static_assert(ArrayColor(JP2CUDA_COLOR_SRGB) == ArrayColor::srgb);
static_assert(ColorSpace(JP2CUDA_SPACE_CMYK) == ColorSpace::cmyk);
static_assert(YcbcrCoding::Matrix(JP2CUDA_MATRIX_BT2020 - 1) == YcbcrCoding::Matrix::bt2020);

ColorContext context_of(const jp2cuda_selection& selection) {
  ColorContext context;
  if (selection.band_count > 0) {
    check_limit(selection.band_count, limits::kComponents, "bands");
    const u32* bands = &required(selection.bands, "bands");
    context.options.bands.assign(bands, bands + selection.band_count);
  }
  context.options.forced = enumerator<ColorSpace>(selection.color_space, JP2CUDA_SPACE_CMYK, "color_space");
  if (const i32 matrix = enumerator<i32>(selection.matrix, JP2CUDA_MATRIX_BT2020, "matrix")) {
    context.forced.matrix = YcbcrCoding::Matrix(matrix - 1);
  }
  if (const i32 range = enumerator<i32>(selection.range, JP2CUDA_RANGE_LIMITED, "range")) {
    context.forced.full_range = range == JP2CUDA_RANGE_FULL;
  }
  return context;
}

}  // namespace

ArrayChoice::ArrayChoice(const Image& image, const jp2cuda_selection* given_selection) {
  const jp2cuda_selection asked = given_or_default(given_selection, "the selection");
  selection = pixels_of(asked);
  const Area area = image.source().selected_area(selection);

  plan = checked(
      plan_array(image, context_of(asked), enumerator<ArrayColor>(asked.color, JP2CUDA_COLOR_SRGB, "color")));
  shape = {.height = area.height(),
           .width = area.width(),
           .channels = u32(plan.layout.bands.size()),
           .type = jp2cuda_type(plan.layout.type),
           .depth = plan.depth,
           .color_space = jp2cuda_color_space(plan.space)};
}

}  // namespace jp2cuda::c_api
