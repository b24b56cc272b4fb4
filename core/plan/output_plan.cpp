#include "core/plan/output_plan.h"

#include <bit>

#include "core/codestream/appearance.h"
#include "core/plan/conversion.h"
#include "core/plan/formats.h"

namespace jp2cuda {
namespace {

i32 half_range(const Channel& channel) { return 1 << (channel.depth - 1); }

// The samples that a slice's pixels show: each pixel takes the nearest one at or before it.
Area samples_shown(const Area& slice, const Channel& channel, const Area& all) {
  const auto index = [](u32 pixel, u32 step, u32 begin, u32 end) {
    return std::clamp(pixel / step, begin, end - 1);
  };
  return {index(slice.x0, channel.step_x, all.x0, all.x1), index(slice.y0, channel.step_y, all.y0, all.y1),
          index(slice.x1 - 1, channel.step_x, all.x0, all.x1) + 1,
          index(slice.y1 - 1, channel.step_y, all.y0, all.y1) + 1};
}

void check_layout(const Header& header, const ChannelLayout& layout) {
  for (const Channel& channel : header.channels) {
    if (channel.depth > 8 * layout.sample_bytes) {
      fail(Code::bad_request, "samples of ", channel.depth, " bits do not fit in ", layout.sample_bytes,
           " bytes");
    }
  }
}

void check_layout(const Header& header, const PictureLayout& layout) {
  const Appearance& appearance = layout.appearance;
  const auto exists = [&](u32 channel) { return channel < header.channels.size(); };
  if (appearance.space == ColorSpace::unknown || appearance.colors.size() != color_count(appearance.space) ||
      !std::all_of(appearance.colors.begin(), appearance.colors.end(), exists) ||
      !exists(appearance.alpha.value_or(0))) {
    fail(Code::bad_request, "the appearance does not suit this picture; take it from Image::appearance");
  }
}

}  // namespace

std::vector<PlaneSize> plane_sizes_of(const Image::Source& source, const Area& area, const Layout& layout) {
  auto sizes = plane_sizes(source.extent(area), layout);
  if (!sizes.ok()) throw Error(sizes.status().code, sizes.status().message);
  return std::move(*sizes);
}

void check_destination(const Image::Source& source, const Area& whole, const Destination& destination) {
  const std::vector<PlaneSize> sizes = plane_sizes_of(source, whole, destination.layout);
  std::visit([&](const auto& layout) { check_layout(source.header, layout); }, destination.layout);
  if (destination.planes.size() != sizes.size()) {
    fail(Code::bad_request, "the destination has ", destination.planes.size(), " planes, but needs ",
         sizes.size());
  }
  const auto* picture = std::get_if<PictureLayout>(&destination.layout);
  const u32 unit = picture ? format_info(picture->format).sample_bytes
                           : std::get<ChannelLayout>(destination.layout).sample_bytes;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const Plane& plane = destination.planes[i];
    if (sizes[i].row_bytes == 0 || sizes[i].rows == 0) continue;
    if (!plane.data || plane.pitch < sizes[i].row_bytes) {
      fail(Code::bad_request, "plane ", i, " needs memory with a pitch of at least ", sizes[i].row_bytes,
           " bytes");
    }
    if ((reinterpret_cast<std::uintptr_t>(plane.data) | plane.pitch) % unit != 0) {
      fail(Code::bad_request, "plane ", i, " needs an address and a pitch that are multiples of ", unit);
    }
  }
}

OutputPlan::OutputPlan(const Image::Source& source, const Layout& layout, u32 reduce, const Area& whole,
                       const Area& slice)
    : source_(source),
      slice_(slice),
      windows_(source.codestream.size().components.size()),
      plane_sizes_(plane_sizes_of(source, slice, layout)),
      rows_above_(plane_sizes_of(source, {whole.x0, whole.y0, whole.x1, slice.y0}, layout)),
      component_places_(windows_.size()) {
  if (const auto* picture = std::get_if<PictureLayout>(&layout)) {
    route_picture(*picture, reduce);
  } else {
    route_channels(std::get<ChannelLayout>(layout));
  }
  place_components();
}

void OutputPlan::route_channels(const ChannelLayout& layout) {
  const auto bytes = u8(layout.sample_bytes);
  for (u32 i = 0; i < source_.channels.size(); ++i) {
    Route route{i, {i, 0, {nullptr, 0, 0, 0, bytes, bytes}}};
    const Channel& format = channel(route);
    route.place.target.offset = format.is_signed ? 0 : half_range(format);
    windows_[component(route)] = slice_.sampled(format.step_x, format.step_y);
    if (!windows_[component(route)].empty()) routes_.push_back(route);
  }
}

void OutputPlan::route_picture(const PictureLayout& layout, u32 reduce) {
  const Appearance& appearance = layout.appearance;
  const ImageSize& size = source_.codestream.size();
  format_ = format_to_write(layout);
  kernels::PackLaunch& pack = pack_.emplace();
  pack.width = slice_.width();
  pack.height = slice_.height();
  pack.depth = format_.depth;
  pack.chroma_shift_x = format_.chroma_shift_x;
  pack.chroma_shift_y = format_.chroma_shift_y;
  pack.rgb10a2 = layout.format == PixelFormat::rgb10a2_le;
  pack.source_alpha = appearance.alpha && format_.has_alpha && appearance.space != ColorSpace::cmyk;

  const auto add_source = [&](int index, u32 channel_index) {
    const Route& route = routes_.emplace_back(Route{channel_index, {}});
    const Channel& format = channel(route);
    const Area all = size.component_area(size.area, component(route), reduce);
    if (all.empty()) {
      fail(Code::bad_request, "component ", channel_index, " has no samples to show at this size");
    }
    const Area window = windows_[component(route)] = samples_shown(slice_, format, all);
    pack.sources[index] = {{},
                           window.width(),
                           window.height(),
                           i32(slice_.x0 - window.x0 * format.step_x),
                           i32(slice_.y0 - window.y0 * format.step_y),
                           u8(format.step_x),
                           u8(format.step_y),
                           u8(format.depth)};
    pack_sources_.push_back(index);
  };
  for (u32 i = 0; i < appearance.colors.size(); ++i) add_source(int(i), appearance.colors[i]);
  if (appearance.alpha && pack.source_alpha) add_source(3, *appearance.alpha);
  choose_conversion(layout, pack);

  const bool direct = can_skip_pack(format_);
  for (std::size_t i = 0; i < routes_.size(); ++i) {
    Route& route = routes_[i];
    const u32 depth = channel(route).depth;
    route.place = direct ? format_place(format_, pack_sources_[i])
                         : scratch_place(windows_[component(route)], std::bit_ceil(ceil_div(depth, 8)));
    // Signed or not, a picture's samples start at zero.
    route.place.target.offset = half_range(channel(route));
    if (direct) route.place.target.shift += format_.depth - depth;
  }
  if (direct) pack_.reset();
}

// Whether every place of the format is one channel, at most shifted left.
bool OutputPlan::can_skip_pack(const FormatInfo& format) const {
  if (!pack_ || pack_->conversion != kernels::Conversion::none || pack_->rgb10a2) return false;
  for (int i = 0; i < 4; ++i) {
    const kernels::PackSource& source = pack_->sources[i];
    if ((source.depth != 0) != (format.places[i].step != 0)) return false;
    if (source.depth == 0) continue;
    const bool chroma = i == 1 || i == 2;
    if (source.step_x != (chroma ? 1 << format.chroma_shift_x : 1) ||
        source.step_y != (chroma ? 1 << format.chroma_shift_y : 1)) {
      return false;
    }
    if (source.phase_x != 0 || source.phase_y != 0 || source.width != ceil_div(pack_->width, source.step_x) ||
        source.height != ceil_div(pack_->height, source.step_y)) {
      return false;
    }
    if (source.depth > format.depth || source.depth < (i == 3 ? format.depth : 8)) return false;
  }
  return true;
}

// A component goes straight to its channel's place if it has just one, and no palette.
void OutputPlan::place_components() {
  std::vector<u32> uses(windows_.size());
  for (const Route& route : routes_) uses[component(route)] += source_.channels[route.channel].column ? 2 : 1;
  std::vector<u32> first_entries;
  for (const PaletteColumn& column : source_.container.palette) {
    first_entries.push_back(u32(palette_.size()));
    const i32 centre = column.format.is_signed ? 0 : half_range(column.format);
    for (const i32 entry : column.entries) palette_.push_back(entry - centre);
  }
  for (Route& route : routes_) {
    const u32 c = component(route);
    route.mapped = uses[c] > 1;
    if (!route.mapped) {
      component_places_[c] = route.place;
      continue;
    }
    ++map_count_;
    // A palette is indexed by the component's true values, but every place expects values centred on zero.
    const Channel& format = source_.codestream.size().components[c];
    const i32 level_shift = format.is_signed ? 0 : half_range(format);
    if (!component_places_[c]) {
      component_places_[c].emplace(scratch_place(windows_[c], sizeof(i32))).target.offset = level_shift;
    }
    if (const auto& column = source_.channels[route.channel].column) {
      route.first_entry = first_entries[*column];
    } else {
      route.place.target.offset -= level_shift;
    }
  }
}

OutputPlan::Place OutputPlan::scratch_place(const Area& window, u32 sample_bytes) {
  const u64 pitch = round_up(u64(window.width()) * sample_bytes, 16);
  return {std::nullopt,
          scratch_.take(pitch * window.height()),
          {nullptr, pitch, 0, 0, u8(sample_bytes), u8(sample_bytes)}};
}

OutputPlan::Place OutputPlan::format_place(const FormatInfo& format, int channel) {
  const FormatInfo::Place& place = format.places[channel];
  return {place.plane, place.offset, {nullptr, 0, 0, format.shift, format.sample_bytes, place.step}};
}

kernels::SampleTarget OutputPlan::Place::bind(const std::vector<Plane>& planes, u8* scratch) const {
  kernels::SampleTarget bound = target;
  bound.origin = (plane ? static_cast<u8*>(planes[*plane].data) : scratch) + offset;
  if (plane) bound.pitch = planes[*plane].pitch;
  return bound;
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
  OutputJobs jobs{{}, {}, pack_};
  for (std::size_t c = 0; c < windows_.size(); ++c) {
    const auto& place = component_places_[c];
    jobs.targets.push_back({place ? place->bind(planes, scratch) : kernels::SampleTarget{},
                            half_range(source_.codestream.size().components[c])});
  }
  for (std::size_t i = 0; i < routes_.size(); ++i) {
    const Route& route = routes_[i];
    const kernels::SampleTarget target = route.place.bind(planes, scratch);
    if (jobs.pack) jobs.pack->sources[pack_sources_[i]].samples = target;
    if (!route.mapped) continue;
    const Area& window = windows_[component(route)];
    const auto& column = source_.channels[route.channel].column;
    jobs.maps.push_back({jobs.targets[component(route)].samples, target, window.width(), window.height(),
                         route.first_entry,
                         column ? u32(source_.container.palette[*column].entries.size()) : 0});
  }
  for (int i = 0; jobs.pack && i < 4; ++i) {
    if (format_.places[i].step != 0) jobs.pack->targets[i] = format_place(format_, i).bind(planes, scratch);
  }
  return jobs;
}

}  // namespace jp2cuda
