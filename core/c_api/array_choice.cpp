#include "core/c_api/array_choice.h"

#include <numeric>

#include "core/c_api/boundary.h"
#include "core/codestream/limits.h"
#include "core/codestream/source.h"
#include "core/color/interpretation.h"

namespace jp2cuda::c_api {
namespace {

static_assert(ColorSpace(JP2CUDA_SPACE_CMYK) == ColorSpace::cmyk);
static_assert(YcbcrCoding::Matrix(JP2CUDA_MATRIX_BT2020 - 1) == YcbcrCoding::Matrix::bt2020);

std::vector<u32> bands_of(const Header& header, const jp2cuda_selection& selection) {
  if (selection.band_count == 0) {
    std::vector<u32> all(header.channels.size());
    std::iota(all.begin(), all.end(), 0);
    return all;
  }
  check_limit(selection.band_count, limits::kComponents, "bands");
  const std::span bands(&required(selection.bands, "bands"), selection.band_count);
  for (const u32 band : bands) check_band(header, band);
  return {bands.begin(), bands.end()};
}

ColorContext context_of(const jp2cuda_selection& selection) {
  ColorContext context;
  context.options.forced = enumerator<ColorSpace>(selection.color_space, JP2CUDA_SPACE_CMYK, "color_space");
  if (const i32 matrix = enumerator<i32>(selection.matrix, JP2CUDA_MATRIX_BT2020, "matrix")) {
    context.forced.matrix = YcbcrCoding::Matrix(matrix - 1);
  }
  if (const i32 range = enumerator<i32>(selection.range, JP2CUDA_RANGE_LIMITED, "range")) {
    context.forced.full_range = range == JP2CUDA_RANGE_FULL;
  }
  return context;
}

// The colours become the picture. The other channels follow it unchanged, opacity among them.
void convert_ycbcr(const Image& image, ColorContext context, bool bands_chosen, ArrayLayout& layout) {
  constexpr std::size_t kColors = 3;
  if (layout.bands.size() < kColors) return;
  if (bands_chosen) context.options.bands.assign(layout.bands.begin(), layout.bands.begin() + kColors);
  Appearance appearance = unwrap(image.interpret(context)).appearance;
  if (appearance.space != ColorSpace::ycbcr) return;
  appearance.alpha.reset();
  for (const u32 color : appearance.colors) layout.bands.erase(std::ranges::find(layout.bands, color));
  layout.picture = std::move(appearance);
}

// The smallest sample type that holds the values of some channels.
class TypeFinder {
 public:
  void add(u32 depth, bool is_signed) {
    u32& deepest = is_signed ? signed_depth_ : unsigned_depth_;
    deepest = std::max(deepest, depth);
  }
  void add_half_float() { has_floats_ = true; }

  u32 depth() const { return std::max({signed_depth_, unsigned_depth_, has_floats_ ? 16U : 0U}); }

  jp2cuda_type type() const {
    const u32 bits = signed_depth_ > 0 ? std::max(signed_depth_, unsigned_depth_ + 1) : unsigned_depth_;
    if (has_floats_) return bits > 0 ? JP2CUDA_FLOAT32 : JP2CUDA_FLOAT16;
    if (signed_depth_ > 0) return bits <= 8 ? JP2CUDA_INT8 : bits <= 16 ? JP2CUDA_INT16 : JP2CUDA_INT32;
    return bits <= 8 ? JP2CUDA_UINT8 : bits <= 16 ? JP2CUDA_UINT16 : JP2CUDA_UINT32;
  }

 private:
  u32 signed_depth_ = 0;
  u32 unsigned_depth_ = 0;
  bool has_floats_ = false;
};

TypeFinder find_type(const Image& image, const ArrayLayout& layout) {
  const std::vector<Channel>& channels = image.header().channels;
  TypeFinder finder;
  if (layout.picture) finder.add(layout.picture_depth(image.source()), false);
  for (const u32 band : layout.bands) {
    image.is_half_float(band) ? finder.add_half_float()
                              : finder.add(channels[band].depth, channels[band].is_signed);
  }
  return finder;
}

}  // namespace

ArrayChoice::ArrayChoice(const Image& image, const jp2cuda_selection* given_selection) {
  const jp2cuda_selection asked = given_or_default(given_selection, "the selection");
  selection = {asked.reduce, asked.layers};
  if (asked.has_region) selection.region = Rect{asked.x, asked.y, asked.width, asked.height};
  const Area area = image.source().selected_area(selection);

  const bool bands_chosen = asked.band_count > 0;
  ColorContext context = context_of(asked);
  ColorSpace space = context.options.forced;
  if (space == ColorSpace::unknown && !bands_chosen) space = image.header().color_space;
  layout.bands = bands_of(image.header(), asked);
  const i32 color = enumerator<i32>(asked.color, JP2CUDA_COLOR_SRGB, "color");
  if (color == JP2CUDA_COLOR_SRGB) {
    if (bands_chosen) context.options.bands = layout.bands;
    layout.bands.clear();
    layout.picture = unwrap(image.interpret(context)).appearance;
    managed.emplace().use_file = !bands_chosen && context.options.forced == ColorSpace::unknown;
  } else if (color == JP2CUDA_COLOR_DEFAULT && space == ColorSpace::ycbcr) {
    convert_ycbcr(image, context, bands_chosen, layout);
  }
  if (layout.picture) space = layout.picture->space == ColorSpace::gray ? ColorSpace::gray : ColorSpace::rgb;

  const TypeFinder finder = find_type(image, layout);
  shape = {.height = area.height(),
           .width = area.width(),
           .channels = layout.channel_count(),
           .type = finder.type(),
           .depth = finder.depth(),
           .color_space = jp2cuda_color_space(space)};
}

}  // namespace jp2cuda::c_api
