#include "core/layout/output_plan.h"

#include <bit>
#include <utility>

#include "core/color/interpretation.h"
#include "core/layout/conversion.h"
#include "kernels/pack/regular.h"

namespace jp2cuda {
namespace {

using kernels::MapJob;
using kernels::PackJob;

i32 half_range(const Channel& channel) { return i32(1U << (channel.depth - 1)); }

// The samples that a slice's pixels show: each pixel takes the nearest one at or before it.
Area samples_shown(const Area& slice, const Channel& channel, const Area& all) {
  const auto index = [](u32 pixel, u32 step, u32 begin, u32 end) {
    return std::clamp(pixel / step, begin, end - 1);
  };
  return {index(slice.x0, channel.step_x, all.x0, all.x1), index(slice.y0, channel.step_y, all.y0, all.y1),
          index(slice.x1 - 1, channel.step_x, all.x0, all.x1) + 1,
          index(slice.y1 - 1, channel.step_y, all.y0, all.y1) + 1};
}

// What a sample, centred on zero, needs added to have its true value.
i32 level_shift(const Channel& channel) { return channel.is_signed ? 0 : half_range(channel); }

// A plane whose samples go one to a pixel.
kernels::PackSource one_to_one(Size size) {
  return {.width = size.width, .height = size.height, .step_x = 1, .step_y = 1};
}

// Whether every target of the format is one channel, at most shifted left.
bool can_skip_pack(const PixelLayout& pixels) {
  const PackJob& pack = pixels.pack;
  if (pack.conversion != kernels::Conversion::none || pack.packing != kernels::Packing::samples) return false;
  for (int i = 0; i < 4; ++i) {
    const kernels::PackSource& source = pack.sources[i];
    if ((source.depth != 0) != pixels.targets[i].exists()) return false;
    if (source.depth == 0) continue;
    const bool chroma = i == 1 || i == 2;
    if (source.step_x != (chroma ? 1 << pack.chroma_shift_x : 1) ||
        source.step_y != (chroma ? 1 << pack.chroma_shift_y : 1)) {
      return false;
    }
    if (source.phase_x != 0 || source.phase_y != 0 || source.width != ceil_div(pack.width, source.step_x) ||
        source.height != ceil_div(pack.height, source.step_y)) {
      return false;
    }
    if (source.depth > pack.depth || source.depth < (i == PackJob::kAlpha ? pack.depth : 8)) return false;
  }
  return true;
}

// Where no colour depends on another, choosing among the converted colours is choosing among the channels.
void show_channels_directly(Appearance& appearance) {
  if (appearance.shown.empty() ||
      (appearance.space != ColorSpace::rgb && appearance.space != ColorSpace::gray)) {
    return;
  }
  appearance.space = appearance.shown_space();
  for (u32& color : appearance.shown) color = appearance.colors[color];
  appearance.colors = std::exchange(appearance.shown, {});
}

// The full-size samples from the first to the last of those that `skip` more levels would leave in a window.
Area before_skipping(const Area& window, u32 skip) {
  if (window.empty()) return {};
  const auto full_size = [&](u64 sample) { return u32(sample << skip); };
  return {full_size(window.x0), full_size(window.y0), full_size(window.x1 - 1) + 1,
          full_size(window.y1 - 1) + 1};
}

}  // namespace

OutputPlan::OutputPlan(const Image::Source& source, const OutputFormat& format, u32 reduce, const Area& whole,
                       const Area& slice)
    : slice_(slice),
      windows_(source.codestream.size().components.size()),
      plane_sizes_(plane_sizes_of(source, slice, format)),
      rows_above_(plane_sizes_of(source, {whole.x0, whole.y0, whole.x1, slice.y0}, format)),
      component_targets_(windows_.size()),
      color_(format.color) {
  if (const auto* picture = std::get_if<PictureLayout>(&format.layout)) {
    route_picture(source, picture->appearance, PixelLayout(*picture, slice.width()), reduce);
  } else if (const auto* array = std::get_if<ArrayLayout>(&format.layout)) {
    route_array(source, *array, reduce);
  } else {
    route_channels(source, std::get<ChannelLayout>(format.layout));
  }
  place_components(source, reduce - source.levels_dropped(reduce));
}

OutputPlan::Route& OutputPlan::add_route(const Image::Source& source, u32 channel) {
  Route& route = routes_.emplace_back(Route{source.header.channels[channel], source.channels[channel]});
  route.map.sign_magnitude = source.codestream.is_sign_magnitude(route.source.component);
  route.map.is_unsigned = !route.channel.is_signed;
  route.map.half_floats = source.is_half_float(channel);
  route.mapped = route.map.sign_magnitude || route.source.column;
  return route;
}

// Chooses the samples that the slice's pixels show.
kernels::PackSource OutputPlan::show(const Image::Source& source, const Route& route, u32 reduce) {
  const ImageSize& size = source.codestream.size();
  const Channel& format = route.channel;
  const Area all = size.component_area(size.area, route.source.component, reduce);
  if (all.empty()) {
    fail(Code::bad_request, "component ", route.source.component, " has no samples to show at this size");
  }
  const Area window = windows_[route.source.component] = samples_shown(slice_, format, all);
  return {{},
          window.width(),
          window.height(),
          i32(slice_.x0 - window.x0 * format.step_x),
          i32(slice_.y0 - window.y0 * format.step_y),
          u8(format.step_x),
          u8(format.step_y),
          u8(format.depth)};
}

void OutputPlan::route_channels(const Image::Source& source, const ChannelLayout& layout) {
  const auto bytes = u8(layout.sample_bytes);
  for (u32 i = 0; i < source.channels.size(); ++i) {
    const Channel& format = source.header.channels[i];
    const Area window = windows_[source.channels[i].component] = slice_.sampled(format.step_x, format.step_y);
    if (!window.empty()) {
      add_route(source, i).target = {i, 0, {nullptr, 0, level_shift(format), 0, bytes, bytes}};
    }
  }
}

void OutputPlan::route_array(const Image::Source& source, const ArrayLayout& array, u32 reduce) {
  if (array.picture) route_converted_bands(source, array, reduce);
  for (u32 i = 0; i < array.bands.size(); ++i) {
    if (array.bands[i].of != ArrayLayout::Band::Of::file) continue;
    Route& route = add_route(source, array.bands[i].index);
    route.map.source = show(source, route, reduce);
    route.map.output = is_float(array.type) ? MapJob::Output::floats : MapJob::Output::integers;
    route.map.scale = scale_of(array, i);
    route.mapped |= (is_float(array.type) && route.channel.depth == 32) || route.channel.step_x > 1 ||
                    route.channel.step_y > 1;
    route.target = target_of(array, i);
    route.target.samples.offset = level_shift(route.channel);
  }
}

// A pack step gives three colours or one, and an alpha. The usual array is one step.
void OutputPlan::route_converted_bands(const Image::Source& source, const ArrayLayout& array, u32 reduce) {
  std::vector<u32> color_places;
  std::vector<u32> alpha_places;
  for (u32 i = 0; i < array.bands.size(); ++i) {
    if (array.bands[i].of == ArrayLayout::Band::Of::color) color_places.push_back(i);
    if (array.bands[i].of == ArrayLayout::Band::Of::alpha) alpha_places.push_back(i);
  }
  const u32 depth = converted_depth(source.header, array.picture.value());
  for (std::span<const u32> rest = color_places; !rest.empty() || !alpha_places.empty();) {
    const std::span<const u32> colors =
        rest.first(rest.size() >= 3 ? 3 : std::min<std::size_t>(rest.size(), 1));
    rest = rest.subspan(colors.size());
    std::optional<u32> alpha;
    if (!alpha_places.empty()) {
      alpha = alpha_places.back();
      alpha_places.pop_back();
    }
    PixelLayout pixels(array, colors, alpha, slice_.width(), depth);
    Appearance appearance = *array.picture;
    appearance.shown.clear();
    for (const u32 place : colors) appearance.shown.push_back(array.bands[place].index);
    if (colors.empty()) {
      pixels.targets[0] = scratch_target(slice_, bytes_of(array.type));  // which nobody reads
    }
    route_picture(source, std::move(appearance), pixels, reduce);
  }
}

void OutputPlan::route_picture(const Image::Source& source, Appearance appearance, PixelLayout pixels,
                               u32 reduce) {
  if (!color_) color_ = plain_stage(appearance.space);
  if (!color_) show_channels_directly(appearance);
  PackJob& pack = pixels.pack;
  pack.height = slice_.height();
  pack.keeps_alpha = appearance.alpha && pixels.has_alpha;
  const std::size_t first_route = routes_.size();
  const auto add_source = [&](int index, u32 channel) {
    Route& route = add_route(source, channel);
    route.packed = {packs_.size(), index};
    if (route.map.half_floats) route.map.output = MapJob::Output::fractions;
    pack.sources[index] = show(source, route, reduce);
  };
  for (u32 i = 0; i < appearance.colors.size(); ++i) {
    add_source(i < 3 ? int(i) : PackJob::kBlack, appearance.colors[i]);
  }
  if (color_ && color_->steps.premultiplied) {
    if (!appearance.premultiplied_by) {
      fail(Code::bad_request, "the colour transform was made for another appearance");
    }
    add_source(PackJob::kAlpha, *appearance.premultiplied_by);
  } else if (pack.keeps_alpha) {
    add_source(PackJob::kAlpha, *appearance.alpha);
  }
  choose_conversion(appearance, color_.get(), pixels.space, pixels.coding, pack);

  const bool direct = can_skip_pack(pixels);
  for (Route& route : std::span(routes_).subspan(first_route)) {
    const u32 depth = route.channel.depth;
    route.target = direct
                       ? pixels.targets[route.packed.value().source]
                       : scratch_target(windows_[route.source.component], std::bit_ceil(ceil_div(depth, 8)));
    // Signed or not, a picture's samples start at zero.
    route.target.samples.offset = half_range(route.channel);
    if (direct) {
      route.target.samples.shift += pack.depth - depth;
      route.packed.reset();
    }
  }
  if (!direct) packs_.push_back(pixels);
}

// A component goes straight to its channel's target if it has just one, which takes its samples as they are.
// Levels that are skipped, and not dropped, are the map step's to leave out.
void OutputPlan::place_components(const Image::Source& source, u32 skip) {
  const std::vector<Channel>& components = source.codestream.size().components;
  for (const Channel& component : components) half_ranges_.push_back(half_range(component));
  std::vector<u32> uses(windows_.size());
  for (const Route& route : routes_) ++uses[route.source.component];
  std::vector<u32> first_entries;
  for (const PaletteColumn& column : source.container.palette) {
    first_entries.push_back(u32(palette_.size()));
    palette_.insert(palette_.end(), column.entries.begin(), column.entries.end());
  }
  for (Route& route : routes_) {
    const u32 c = route.source.component;
    route.mapped |= uses[c] > 1 || skip > 0;
    if (!route.mapped) {
      component_targets_[c] = route.target;
      continue;
    }
    ++map_count_;
    // The map step works on true values, and not on values centred on zero.
    if (!component_targets_[c]) {
      component_targets_[c]
          .emplace(scratch_target(before_skipping(windows_[c], skip), sizeof(i32)))
          .samples.offset = level_shift(components[c]);
    }
    route.target.samples.offset -= level_shift(route.channel);
    MapJob& map = route.map;
    const bool upsampled = map.source.width > 0;
    const Size size = upsampled ? slice_.size() : windows_[c].size();
    if (!upsampled) map.source = one_to_one(size);
    map.source.depth = u8(components[c].depth);
    map.skip = u8(std::min(skip, 31U));
    map.width = size.width;
    map.height = size.height;
    if (const auto& column = route.source.column) {
      map.first_entry = first_entries[*column];
      map.entries = u32(source.container.palette[*column].entries.size());
    }
  }
  if (skip == 0) return;
  for (Area& window : windows_) window = before_skipping(window, skip);
}

UnboundTarget OutputPlan::scratch_target(const Area& window, u32 sample_bytes) {
  const u64 pitch = round_up(u64(window.width()) * sample_bytes, 16);
  return {std::nullopt,
          scratch_.take(pitch * window.height()),
          {nullptr, pitch, 0, 0, u8(sample_bytes), u8(sample_bytes)}};
}

std::size_t OutputPlan::bytes() const {
  return windows_.size() * (sizeof(Area) + sizeof(component_targets_[0]) + sizeof(i32)) +
         routes_.capacity() * sizeof(Route) + packs_.capacity() * sizeof(PixelLayout) +
         2 * plane_sizes_.size() * sizeof(PlaneSize) + palette_.capacity() * sizeof(i32) +
         (color_ ? color_->table_bytes() : 0);
}

u64 OutputPlan::sample_count() const {
  u64 samples = 0;
  for (const Area& window : windows_) samples += window.count();
  return samples;
}

std::vector<Plane> OutputPlan::slice_of(const std::vector<Plane>& whole_planes) const {
  std::vector<Plane> planes = whole_planes;
  for (std::size_t i = 0; i < planes.size(); ++i) {
    if (planes[i].data) {
      planes[i].data = static_cast<u8*>(planes[i].data) + rows_above_[i].rows * planes[i].pitch;
    }
  }
  return planes;
}

OutputJobs OutputPlan::jobs(const std::vector<Plane>& planes, u8* scratch) const {
  OutputJobs jobs;
  for (const PixelLayout& pixels : packs_) {
    PackJob& pack = jobs.packs.emplace_back(pixels.pack);
    pixels.bind(planes, scratch, pack);
    if (color_) pack.tables = color_->tables();
  }
  for (std::size_t c = 0; c < windows_.size(); ++c) {
    const auto& target = component_targets_[c];
    jobs.targets.push_back(
        {target ? target->bind(planes, scratch) : kernels::SampleTarget{}, half_ranges_[c]});
  }
  for (const Route& route : routes_) {
    const kernels::SampleTarget target = route.target.bind(planes, scratch);
    if (route.packed) jobs.packs[route.packed->pack].sources[route.packed->source].samples = target;
    if (!route.mapped) {
      kernels::ComponentTarget& own = jobs.targets[route.source.component];
      own.has_floats = route.map.output == MapJob::Output::floats;
      own.scale = route.map.scale;
      continue;
    }
    MapJob& map = jobs.maps.emplace_back(route.map);
    map.source.samples = jobs.targets[route.source.component].samples;
    map.target = target;
  }
  for (PackJob& pack : jobs.packs) {
    pack.regular_sources = has_regular_sources(pack);
    pack.regular_targets = has_regular_targets(pack);
  }
  return jobs;
}

}  // namespace jp2cuda
