// Decides which channels an array has, and which of them are converted.
#include "core/base/limits.h"
#include "core/color/interpretation.h"
#include "core/color/profile_writer.h"
#include "core/color/source_colors.h"
#include "core/image/source.h"
#include "jp2cuda/array.h"

namespace jp2cuda {
namespace {

using Band = ArrayLayout::Band;

void add_file_bands(std::span<const u32> channels, ArrayLayout& layout) {
  for (const u32 channel : channels) layout.bands.push_back({channel});
}

// The layout's bands start with the picture's colours, and its alpha if it has one.
void start_with_picture(Appearance picture, ArrayPlan& plan) {
  const ColorSpace space = picture.shown_space();
  for (u32 i = 0; i < converted_count(space); ++i) {
    plan.layout.bands.push_back({picture.shown.empty() ? i : picture.shown[i], Band::Of::color});
  }
  if (picture.alpha) plan.layout.bands.push_back({0, Band::Of::alpha});
  picture.shown.clear();
  plan.layout.picture = std::move(picture);
  plan.space = space == ColorSpace::gray ? ColorSpace::gray : ColorSpace::rgb;
}

// Keeps the chosen bands. The label holds only if they start with the colours, in order.
void choose_bands(std::span<const u32> chosen, u32 colors, ArrayPlan& plan) {
  if (chosen.empty()) return;
  const std::vector<Band> all = std::exchange(plan.layout.bands, {});
  bool labelled = chosen.size() >= colors;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    check_band(chosen[i], all.size());
    plan.layout.bands.push_back(all[chosen[i]]);
    labelled &= i >= colors || chosen[i] == i;
  }
  if (labelled) return;
  plan.space = ColorSpace::unknown;
  plan.has_own_space = false;
  plan.profile.clear();
}

ArrayPlan shown_array(const Image::Source& source, const ColorContext& context) {
  const auto& [bands, forced] = context.options;
  ArrayPlan plan;
  start_with_picture(interpret_unchosen(source, context).appearance, plan);
  if (bands.empty() ||
      (forced == ColorSpace::unknown && std::ranges::max(bands) < plan.layout.bands.size())) {
    choose_bands(bands, converted_count(plan.space), plan);
  } else {
    plan.layout.bands.clear();
    start_with_picture(interpret_color(source, context).appearance, plan);
  }
  plan.request = {.mastering_peak = context.stream.mastering_peak,
                  .adapt_cinema_white = context.adapt_cinema_white};
  return plan;
}

// The caller says that these channels of the file start with its colours.
ArrayPlan stated_array(const Image::Source& source, ColorContext context, ArrayColor color) {
  const std::vector<u32> bands = context.options.bands;
  for (const u32 band : bands) check_band(band, source.header.channels.size());
  ArrayPlan plan{.space = context.options.forced};
  const u32 converted =
      plan.space == ColorSpace::ycbcr && color != ArrayColor::raw && bands.size() >= 3 ? 3 : 0;
  if (converted > 0) {
    context.options.bands.resize(converted);
    start_with_picture(interpret_color(source, context).appearance, plan);
  }
  add_file_bands(std::span(bands).subspan(converted), plan.layout);
  return plan;
}

// The space of unconverted colours, if anything states it. Some of JPEG 2000's own pass for the usual ones in
// a Header, though no viewer would know them as that.
ColorSpace stated_space(const Image::Source& source, const ColorContext& context, const Appearance& own) {
  using Space = ColorBoxes::Space;
  const ColorBoxes& boxes = source.container.color;
  if (own.by_file && boxes.has_own_space() && boxes.space != Space::bilevel && boxes.space != Space::romm &&
      boxes.space != Space::extended_srgb && boxes.space != Space::extended_sycc) {
    return ColorSpace::unknown;
  }
  const bool stated = !own.by_file || source.header.color_space != ColorSpace::unknown ||
                      context.stream.space != ColorSpace::unknown;
  return stated ? own.space : ColorSpace::unknown;
}

// The colours, converted or not, and then the file's other channels unchanged, opacity among them.
ArrayPlan whole_array(const Image::Source& source, const ColorContext& context, ArrayColor color) {
  const ColorBoxes& boxes = source.container.color;
  Appearance own = interpret_unchosen(source, context).appearance;
  const bool has_own_space = own.by_file && boxes.has_own_space();
  const bool is_ycbcr = color != ArrayColor::raw && own.space == ColorSpace::ycbcr;
  const bool is_managed =
      has_own_space && is_convertible(boxes, own.colors.size()) &&
      (is_ycbcr || (color == ArrayColor::portable && boxes.space != ColorBoxes::Space::romm));
  const bool to_srgb = is_managed && context.manage;
  ArrayPlan plan{.is_managed = is_managed,
                 .has_own_space = has_own_space && !to_srgb,
                 .premultiplied = own.premultiplied_by.has_value()};
  if (color == ArrayColor::portable && !to_srgb) {
    const Bytes profile = own.by_file ? source.header.icc_profile : Bytes();
    plan.profile = profile.empty() ? profile_for(source, own) : std::vector(profile.begin(), profile.end());
  }
  if (!is_ycbcr && !to_srgb) {
    plan.space = stated_space(source, context, own);
    plan.layout.bands.resize(source.header.channels.size());
    for (u32 i = 0; i < plan.layout.bands.size(); ++i) plan.layout.bands[i].index = i;
    choose_bands(context.options.bands, color_count(own.space), plan);
    return plan;
  }
  const std::vector<u32> others = other_channels(source.header, own);
  if (to_srgb) {
    plan.request.emplace();
    plan.premultiplied = false;
  } else {
    own.premultiplied_by.reset();
  }
  own.alpha.reset();
  start_with_picture(std::move(own), plan);
  add_file_bands(others, plan.layout);
  choose_bands(context.options.bands, converted_count(plan.space), plan);
  return plan;
}

// The smallest sample type that holds the values of all the bands.
void choose_type(const Image& image, ArrayPlan& plan) {
  u32 signed_depth = 0;
  u32 unsigned_depth = 0;
  bool has_floats = false;
  for (const Band& band : plan.layout.bands) {
    const Channel format = band_format(image, plan.layout, band);
    plan.depth = std::max(plan.depth, format.depth);
    if (band.of == Band::Of::file && image.is_half_float(band.index)) {
      has_floats = true;
    } else {
      u32& deepest = format.is_signed ? signed_depth : unsigned_depth;
      deepest = std::max(deepest, format.depth);
    }
  }
  using enum SampleType;
  const u32 bits = signed_depth > 0 ? std::max(signed_depth, unsigned_depth + 1) : unsigned_depth;
  if (has_floats) {
    plan.layout.type = bits > 0 ? float32 : float16;
  } else if (signed_depth > 0) {
    plan.layout.type = bits <= 8 ? int8 : bits <= 16 ? int16 : int32;
  } else {
    plan.layout.type = bits <= 8 ? uint8 : bits <= 16 ? uint16 : uint32;
  }
}

}  // namespace

Channel band_format(const Image& image, const ArrayLayout& layout, Band band) noexcept {
  const Header& header = image.header();
  if (band.of == Band::Of::file) return header.channels[band.index];
  return {.depth = converted_depth(header, *layout.picture),
          .role = band.of == Band::Of::alpha ? Channel::Role::alpha : Channel::Role::color};
}

Result<ArrayPlan> plan_array(const Image& image, const ColorContext& context, ArrayColor color) noexcept {
  return guarded([&] {
    const auto& [bands, forced] = context.options;
    check_limit(bands.size(), limits::kComponents, "bands");
    ArrayPlan plan = color == ArrayColor::srgb ? shown_array(image.source(), context)
                     : forced != ColorSpace::unknown && !bands.empty()
                         ? stated_array(image.source(), context, color)
                         : whole_array(image.source(), context, color);
    choose_type(image, plan);
    return plan;
  });
}

}  // namespace jp2cuda
