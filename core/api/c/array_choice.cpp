#include "core/api/c/array_choice.h"

#include <numeric>

#include "core/api/c/handles.h"
#include "core/base/limits.h"
#include "core/color/interpretation.h"
#include "core/image/source.h"

namespace jp2cuda::c_api {
namespace {

static_assert(ArrayColor(JP2CUDA_COLOR_SRGB) == ArrayColor::srgb);
static_assert(ColorSpace(JP2CUDA_SPACE_CMYK) == ColorSpace::cmyk);
static_assert(YcbcrCoding::Matrix(JP2CUDA_MATRIX_BT2020 - 1) == YcbcrCoding::Matrix::bt2020);

std::vector<u32> bands_of(const jp2cuda_selection& selection) {
  if (selection.band_count == 0) return {};
  check_limit(selection.band_count, limits::kComponents, "bands");
  const u32* bands = &required(selection.bands, "bands");
  return {bands, bands + selection.band_count};
}

// Gray, with or without opacity, has one or two channels.
std::vector<u32> all_channels(u32 count, bool as_rgb) {
  std::vector<u32> channels(as_rgb ? 3 : count);
  if (!as_rgb || count >= 3) std::iota(channels.begin(), channels.end(), 0);
  return channels;
}

void choose_of_mosaic(const Mosaic& mosaic, const jp2cuda_selection& asked, ArrayChoice& choice) {
  const u32 count = mosaic.planes * mosaic.tile_channels;
  choice.channels = bands_of(asked);
  for (const u32 band : choice.channels) check_band(band, count);
  if (choice.channels.empty()) choice.channels = all_channels(count, asked.color == JP2CUDA_COLOR_SRGB3);
  if (choice.colors == ColorContext{}) choice.colors = mosaic.levels[choice.view.value().level].colors;
  choice.shape.type = jp2cuda_type(mosaic.type);
  choice.shape.depth = mosaic.depth;
}

void choose_of_picture(const Image& image, const jp2cuda_selection& asked, ArrayChoice& choice) {
  choice.colors.options.bands = bands_of(asked);
  choice.plan = checked(plan_array(image, choice.colors, choice.color));
  choice.shape.channels = u32(choice.plan.layout.bands.size());
  choice.shape.type = jp2cuda_type(choice.plan.layout.type);
  choice.shape.depth = choice.plan.depth;
  choice.shape.color_space = jp2cuda_color_space(choice.plan.space);
  if (!choice.view) return;
  const bool as_rgb = asked.color == JP2CUDA_COLOR_SRGB3 && asked.band_count == 0;
  choice.channels = all_channels(choice.shape.channels, as_rgb);
  if (as_rgb) choice.shape.color_space = JP2CUDA_SPACE_RGB;
}

}  // namespace

ColorContext stated_colors(jp2cuda_color_space space, jp2cuda_matrix matrix, jp2cuda_range range) {
  ColorContext context;
  context.options.forced = enumerator<ColorSpace>(space, JP2CUDA_SPACE_CMYK, "color_space");
  if (enumerator<i32>(matrix, JP2CUDA_MATRIX_BT2020, "matrix")) {
    context.forced.matrix = YcbcrCoding::Matrix(matrix - 1);
  }
  if (enumerator<i32>(range, JP2CUDA_RANGE_LIMITED, "range")) {
    context.forced.full_range = range == JP2CUDA_RANGE_FULL;
  }
  return context;
}

Framing framing_of(const jp2cuda_selection& asked) {
  Framing framing{{asked.reduce, asked.layers}};
  if (asked.has_region) framing.selection.region = Rect{asked.x, asked.y, asked.width, asked.height};
  if (asked.resize_width > 0 || asked.resize_height > 0) {
    framing.resize = Size{asked.resize_width, asked.resize_height};
  }
  if (asked.has_box) framing.box = ExactRect{asked.box_x, asked.box_y, asked.box_width, asked.box_height};
  return framing;
}

View view_of(const jp2cuda_image& image, const Framing& framing) {
  return image.mosaic ? View::of(*image.mosaic, framing) : View::of(image.picture().source(), framing);
}

ArrayChoice::ArrayChoice(const jp2cuda_image& image, const jp2cuda_selection* given_selection) {
  const jp2cuda_selection asked = given_or_default(given_selection, "the selection");
  framing = framing_of(asked);
  flips = asked.flip != 0;
  color = std::min(enumerator<ArrayColor>(asked.color, JP2CUDA_COLOR_SRGB3, "color"), ArrayColor::srgb);
  colors = stated_colors(asked.color_space, asked.matrix, asked.range);
  if (image.mosaic || framing.resize || framing.box || flips || asked.color == JP2CUDA_COLOR_SRGB3) {
    view = view_of(image, framing);
  }
  const Size size = view ? view->size : image.picture().source().selected_area(framing.selection).size();
  shape.width = size.width;
  shape.height = size.height;
  image.mosaic ? choose_of_mosaic(*image.mosaic, asked, *this)
               : choose_of_picture(image.picture(), asked, *this);
  if (view) shape.channels = u32(channels.size());
}

Channel ArrayChoice::format_of(const jp2cuda_image& image, u32 channel) const {
  if (image.mosaic) return {image.mosaic->depth, is_signed(image.mosaic->type)};
  return band_format(image.picture(), plan.layout, plan.layout.bands[view ? channels[channel] : channel]);
}

}  // namespace jp2cuda::c_api
