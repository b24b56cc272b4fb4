#include "core/layout/tile_layout.h"

#include <bit>

namespace jp2cuda {
namespace {

kernels::Axis axis_of(u32 in_begin, u32 in_end, u32 out_begin, u32 out_end) {
  const u32 origin = in_begin / kernels::kStripWidth * kernels::kStripWidth;
  return {i32(in_begin - origin), i32(in_end - origin), i32(out_begin - origin), i32(out_end - origin)};
}

kernels::StripGrid grid_of(const Area& in, const Area& out) {
  return {0, axis_of(in.x0, in.x1, out.x0, out.x1), axis_of(in.y0, in.y1, out.y0, out.y1)};
}

// Columns keep their alignment in memory, so that whole strips and patches take one access. The rows of a
// large band start on sectors, even if it is narrow.
kernels::Band allocate(Arena& memory, const Area& area) {
  const u32 lead = area.x0 % kernels::kStripWidth;
  const u32 pitch = round_up(lead + area.width(), area.width() >= 64   ? 16
                                                  : area.width() >= 32 ? 8
                                                                       : kernels::kStripWidth);
  return {u32(memory.take(u64(pitch) * area.height())) + lead, pitch};
}

// Precincts and code-blocks are powers of two in size, and are counted from 0. So each either divides a side
// that is one too, or holds all of a tile that starts at a multiple of it. `coarsest` is the distance between
// the samples of the lowest resolution.
bool are_cut_alike(u32 start, u32 other_start, u32 side, u64 coarsest) {
  return start == other_start ||
         (std::has_single_bit(side) && side % coarsest == 0 && start % side == 0 && other_start % side == 0);
}

class LayoutBuilder {
 public:
  LayoutBuilder(TileLayout& layout, const ImageSize& size, u32 tile, std::span<const Area> windows,
                u32 reduce)
      : layout_(layout),
        geometry_(layout.geometry.get()),
        size_(size),
        tile_(tile),
        windows_(windows),
        reduce_(reduce) {}

  void build() {
    const u32 joined = has_color_transform() ? 3 : 0;
    if (joined) add_components(0, joined);
    for (u32 c = joined; c < windows_.size(); ++c) add_components(c, 1);
  }

 private:
  // A band as a wavelet job reads it.
  struct Input {
    kernels::Band band{};
    BandSource source = kFromZeros;
  };

  // T.800 G.2 and G.3.
  bool has_color_transform() const {
    if (!geometry_ || !geometry_->has_color_transform() || windows_.size() < 3) return false;
    for (u32 c = 1; c < 3; ++c) {
      if (size_.components[c].step_x != size_.components[0].step_x ||
          size_.components[c].step_y != size_.components[0].step_y || is_reversible(c) != is_reversible(0)) {
        fail(Code::invalid, "tile ", tile_,
             ": the colour transform joins components that differ in size or wavelet");
      }
    }
    return true;
  }

  bool is_reversible(u32 component) const {
    return !geometry_ || geometry_->resolutions(component)[0].reversible;
  }

  // One component, or the three that the colour transform needs even if only one of them is wanted.
  void add_components(u32 first, u32 count) {
    const auto group = windows_.subspan(first, count);
    const auto wanted = std::find_if(group.begin(), group.end(), [](const Area& a) { return !a.empty(); });
    if (wanted == group.end()) return;
    const Area window = size_.component_area(size_.tile_area(tile_), first, reduce_).clipped(*wanted);
    if (window.empty()) return;

    FinishStep step{
        {grid_of(window, window),
         {},
         window.x0 - wanted->x0,
         window.y0 - wanted->y0,
         first,
         geometry_ != nullptr},
        {},
        wavelet_launch::of_finish(count == 3, wavelet_launch::filter_of(is_reversible(first), false)),
        u8(std::countr_zero(size_.components[first].step_x) + reduce_),
        u8(std::countr_zero(size_.components[first].step_y) + reduce_)};
    kernels::FinishJob& job = step.job;
    for (auto& sources : step.sources) std::fill_n(sources, 4, kFromZeros);
    for (u32 c = first; c < first + count; ++c) job.has_level = job.has_level && top_resolution(c).index > 0;
    const auto any_level = job.has_level ? geometry_->any_level(top_resolution(first)) : std::nullopt;
    for (u32 c = first + 1; c < first + count; ++c) {
      job.has_level = job.has_level && geometry_->any_level(top_resolution(c)) == any_level;
    }
    if (job.has_level) {
      job.grid = grid_of(input_window(top_resolution(first), window), window);
      step.launch = wavelet_launch::of_finish(count == 3, add_filter(top_resolution(first), step.any_level));
    }
    layout_.widest_band = std::max(layout_.widest_band, u32(job.grid.x.in_end));
    for (u32 i = 0; geometry_ && i < count; ++i) {
      if (job.has_level) {
        add_inputs(top_resolution(first + i), window, 0, job.bands[i], step.sources[i]);
      } else {
        const Input samples = add_resolution(top_resolution(first + i), window, 1);
        job.bands[i][0] = samples.band;
        step.sources[i][0] = samples.source;
      }
    }
    layout_.finishes.push_back(step);
  }

  const Resolution& top_resolution(u32 component) const {
    const auto resolutions = geometry_->resolutions(component);
    if (reduce_ >= resolutions.size()) {
      fail(Code::bad_request, "cannot drop ", reduce_, " resolution levels: tile ", tile_, " has ",
           resolutions.size() - 1);
    }
    return resolutions[resolutions.size() - 1 - reduce_];
  }

  // Returns where the window's samples will be, `depth` launches before the last.
  Input add_resolution(const Resolution& resolution, const Area& window, u32 depth) {
    if (window.empty()) return {};
    if (resolution.index == 0) return add_subband(resolution, 0, window, kWideTier);
    LevelStep step{
        {grid_of(input_window(resolution, window), window), {}, allocate(layout_.tiers[kWideTier], window)},
        {}};
    step.launch = wavelet_launch::of_level(depth, add_filter(resolution, step.any_level));
    layout_.widest_band = std::max(layout_.widest_band, u32(step.job.grid.x.in_end));
    add_inputs(resolution, window, depth, step.job.bands, step.sources);
    layout_.levels.push_back(step);
    return {step.job.target, kFromLevelBelow};
  }

  u32 add_filter(const Resolution& resolution, u32& any_level) {
    const std::optional<kernels::AnyLevel> own = geometry_->any_level(resolution);
    any_level = u32(layout_.any_levels.size());
    if (own) layout_.any_levels.push_back(*own);
    return wavelet_launch::filter_of(resolution.reversible, own.has_value());
  }

  // The interleaved coefficients that a window of a resolution's samples depends on (T.800 F.3.7).
  Area input_window(const Resolution& resolution, const Area& window) const {
    const i64 reach = geometry_->any_level(resolution) ? kernels::Lifting::kMaxSteps
                                                       : kernels::filter_reach(resolution.reversible);
    const i64 x = splits_across(resolution.split) ? reach : 0;
    const i64 y = splits_down(resolution.split) ? reach : 0;
    return Area::within(resolution.area, window.x0 - x, window.y0 - y, window.x1 + x, window.y1 + y);
  }

  // The four subbands that one level of the wavelet makes a window from (T.800 F.3.2). A level that splits
  // one way has two, and each is read as its even and its odd samples in the other direction.
  void add_inputs(const Resolution& resolution, const Area& window, u32 depth, kernels::Band (&bands)[4],
                  BandSource (&sources)[4]) {
    const Area input = input_window(resolution, window);
    const Resolution& lower = geometry_->resolutions(resolution.component)[resolution.index - 1];
    Input made[4] = {add_resolution(lower, resolution.in_subband(input, 0), depth + 1)};
    for (u32 i = 0; i < resolution.subband_count(); ++i) {
      const u8 orientation = resolution.orientation(i);
      made[orientation] =
          add_subband(resolution, i, resolution.in_subband(input, orientation),
                      geometry_->any_level(resolution) ? kWideTier : std::min(depth, kWideTier));
    }
    for (u32 i = 0; i < 4; ++i) {
      const Input own = input.subband(i).empty() ? Input{} : made[i & u32(resolution.split)];
      bands[i] = own.band;
      sources[i] = own.source;
      if (!splits_across(resolution.split)) bands[i].offset += (input.x0 + i) % 2;
      if (!splits_down(resolution.split)) {
        bands[i] = {bands[i].offset + (input.y0 + i / 2) % 2 * bands[i].pitch, 2 * bands[i].pitch};
      }
    }
  }

  Input add_subband(const Resolution& resolution, u32 index, const Area& window, u32 tier) {
    if (window.empty()) return {};
    const u32 subband = resolution.first_subband + index;
    const Area blocks = window.cells(resolution.block_width_log2, resolution.block_height_log2);
    const Area covered = geometry_->subbands()[subband].area.covered_by(blocks, resolution.block_width_log2,
                                                                        resolution.block_height_log2);
    const kernels::Band memory = allocate(layout_.tiers[tier], covered);
    layout_.block_count += blocks.count();
    layout_.subbands.push_back(
        {u32(&resolution - geometry_->resolutions().data()), subband, blocks, covered, memory, tier});
    return {
        {memory.offset + (window.y0 - covered.y0) * memory.pitch + (window.x0 - covered.x0), memory.pitch},
        BandSource(layout_.subbands.size() - 1)};
  }

  TileLayout& layout_;
  const TileGeometry* geometry_;
  const ImageSize& size_;
  u32 tile_;
  std::span<const Area> windows_;
  u32 reduce_;
};

}  // namespace

TileLayout::TileLayout(const ImageSize& size, u32 own_tile, std::shared_ptr<const TileGeometry> tile_geometry,
                       std::span<const Area> windows, u32 reduce, TableMemory* memory)
    : tile(own_tile),
      geometry(std::move(tile_geometry)),
      subbands(memory),
      levels(memory),
      finishes(memory),
      any_levels(memory) {
  if (geometry) {
    subbands.reserve(geometry->subbands().size());
    levels.reserve(geometry->resolutions().size() - windows.size());
  }
  LayoutBuilder(*this, size, tile, windows, reduce).build();
}

bool TileLayout::serves(const ImageSize& size, u32 other_tile, std::span<const Area> windows,
                        u32 reduce) const {
  if (!geometry) return false;
  const Area own = size.tile_area(tile);
  const Area other = size.tile_area(other_tile);
  if (own.width() != other.width() || own.height() != other.height()) return false;
  for (u32 c = 0; c < windows.size(); ++c) {
    const auto levels = u32(geometry->resolutions(c).size() - 1);
    const Channel& component = size.components[c];
    if (!are_cut_alike(own.x0, other.x0, size.tile_size.width, u64(component.step_x) << levels) ||
        !are_cut_alike(own.y0, other.y0, size.tile_size.height, u64(component.step_y) << levels)) {
      return false;
    }
  }
  return !cuts_tile(size, tile, windows, reduce) && !cuts_tile(size, other_tile, windows, reduce);
}

std::size_t TileLayout::bytes() const {
  return sizeof(*this) + (geometry ? geometry->bytes() : 0) + bytes_of(subbands) + bytes_of(levels) +
         bytes_of(finishes) + bytes_of(any_levels);
}

}  // namespace jp2cuda
