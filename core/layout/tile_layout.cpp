#include "core/layout/tile_layout.h"

namespace jp2cuda {
namespace {

kernels::Axis axis_of(u32 in_begin, u32 in_end, u32 out_begin, u32 out_end) {
  const u32 origin = in_begin / kernels::kStripWidth * kernels::kStripWidth;
  return {i32(in_begin - origin), i32(in_end - origin), i32(out_begin - origin), i32(out_end - origin)};
}

kernels::StripGrid grid_of(const Area& in, const Area& out) {
  return {0, axis_of(in.x0, in.x1, out.x0, out.x1), axis_of(in.y0, in.y1, out.y0, out.y1)};
}

// The interleaved coefficients that a window of a resolution's samples depends on (T.800 F.3.7).
Area input_window(const Resolution& resolution, const Area& window) {
  const i64 reach = kernels::filter_reach(resolution.reversible);
  return Area::within(resolution.area, window.x0 - reach, window.y0 - reach, window.x1 + reach,
                      window.y1 + reach);
}

// Columns keep their alignment in memory, so that whole strips and patches take one 16-byte access.
kernels::Band allocate(Arena& memory, const Area& area) {
  const u32 lead = area.x0 % kernels::kStripWidth;
  const u32 pitch = area.width() >= 32 ? round_up(lead + area.width(), 8)
                                       : round_up(lead + area.width(), kernels::kStripWidth);
  return {u32(memory.take(sizeof(u32) * pitch * area.height()) / sizeof(u32)) + lead, pitch};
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

    FinishStep step{{grid_of(window, window),
                     {},
                     window.x0 - wanted->x0,
                     window.y0 - wanted->y0,
                     first,
                     geometry_ != nullptr},
                    {},
                    wavelet_launch::of_finish(count == 3, is_reversible(first))};
    kernels::FinishJob& job = step.job;
    for (auto& sources : step.sources) std::fill_n(sources, 4, kFromZeros);
    for (u32 c = first; c < first + count; ++c) job.has_level = job.has_level && top_resolution(c).index > 0;
    if (job.has_level) job.grid = grid_of(input_window(top_resolution(first), window), window);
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
    if (resolution.index == 0) return add_subband(resolution, 0, window);
    LevelStep step{
        {grid_of(input_window(resolution, window), window), {}, allocate(layout_.ll_memory, window)},
        {},
        wavelet_launch::of_level(depth, resolution.reversible)};
    layout_.widest_band = std::max(layout_.widest_band, u32(step.job.grid.x.in_end));
    add_inputs(resolution, window, depth, step.job.bands, step.sources);
    layout_.levels.push_back(step);
    return {step.job.target, kFromLevelBelow};
  }

  // The four subbands that one level of the wavelet makes a window from (T.800 F.3.2).
  void add_inputs(const Resolution& resolution, const Area& window, u32 depth, kernels::Band (&bands)[4],
                  BandSource (&sources)[4]) {
    const Area input = input_window(resolution, window);
    const Resolution& lower = geometry_->resolutions(resolution.component)[resolution.index - 1];
    for (u32 i = 0; i < 4; ++i) {
      const Input made = i == 0 ? add_resolution(lower, input.subband(0), depth + 1)
                                : add_subband(resolution, i - 1, input.subband(i));
      bands[i] = made.band;
      sources[i] = made.source;
    }
  }

  Input add_subband(const Resolution& resolution, u32 index, const Area& window) {
    if (window.empty()) return {};
    const u32 subband = resolution.first_subband + index;
    const Area blocks = window.cells(resolution.block_width_log2, resolution.block_height_log2);
    const Area covered = geometry_->subbands()[subband].area.covered_by(blocks, resolution.block_width_log2,
                                                                        resolution.block_height_log2);
    const kernels::Band memory = allocate(layout_.coefficient_memory, covered);
    layout_.subbands.push_back(
        {u32(&resolution - geometry_->resolutions().data()), subband, blocks, covered, memory});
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

TileLayout::TileLayout(const ImageSize& size, u32 tile, std::shared_ptr<const TileGeometry> tile_geometry,
                       std::span<const Area> windows, u32 reduce, TableMemory* memory)
    : geometry(std::move(tile_geometry)), subbands(memory), levels(memory), finishes(memory) {
  if (geometry) {
    subbands.reserve(geometry->subbands().size());
    levels.reserve(geometry->resolutions().size() - windows.size());
  }
  LayoutBuilder(*this, size, tile, windows, reduce).build();
}

std::size_t TileLayout::bytes() const {
  return sizeof(*this) + (geometry ? geometry->bytes() : 0) + bytes_of(subbands) + bytes_of(levels) +
         bytes_of(finishes);
}

}  // namespace jp2cuda
