#include "core/plan/tile_planner.h"

#include "core/plan/block_planner.h"
#include "kernels/tuning.h"

namespace jp2cuda {
namespace {

kernels::Axis axis_of(u32 in_begin, u32 in_end, u32 out_begin, u32 out_end) {
  const u32 origin = in_begin / kernels::kStripWidth * kernels::kStripWidth;
  return {i32(in_begin - origin), i32(in_end - origin), i32(out_begin - origin), i32(out_end - origin)};
}

kernels::StripGrid grid_of(const Area& in, const Area& out) {
  return {0, axis_of(in.x0, in.x1, out.x0, out.x1), axis_of(in.y0, in.y1, out.y0, out.y1)};
}

// The nth precinct of a resolution is the one that holds this code-block.
u32 precinct_of(const Resolution& resolution, u32 x, u32 y) {
  return ((y >> resolution.precinct_blocks_y_log2()) - resolution.precincts.y0) *
             resolution.precincts.width() +
         (x >> resolution.precinct_blocks_x_log2()) - resolution.precincts.x0;
}

}  // namespace

std::vector<u32> tiles_touched(const ImageSize& size, const std::vector<Area>& windows, u32 reduce) {
  std::vector<u32> tiles;
  for (u32 tile = 0; tile < size.tile_count(); ++tile) {
    const Area area = size.tile_area(tile);
    for (u32 c = 0; c < windows.size(); ++c) {
      if (windows[c].empty() || size.component_area(area, c, reduce).clipped(windows[c]).empty()) continue;
      tiles.push_back(tile);
      break;
    }
  }
  return tiles;
}

void TilePlanner::plan() {
  jobs_.tile_starts.push_back({jobs_.coefficient_words, tile_index_});
  if (jobs_.damage.empty()) jobs_.damage = tile_.damage();
  const u32 joined = has_color_transform() ? 3 : 0;
  if (joined) plan_components(0, joined);
  for (u32 c = joined; c < windows_.size(); ++c) plan_components(c, 1);
}

bool TilePlanner::has_color_transform() const {
  if (!tile_.present() || !tile_.parameters().coding().color_transform || windows_.size() < 3) return false;
  for (u32 c = 1; c < 3; ++c) {
    if (size_.components[c].step_x != size_.components[0].step_x ||
        size_.components[c].step_y != size_.components[0].step_y || is_reversible(c) != is_reversible(0)) {
      fail(Code::invalid, "tile ", tile_index_,
           ": the colour transform joins components that differ in size or wavelet");
    }
  }
  return true;
}

// One component, or the three that the colour transform needs even if only one of them is wanted.
void TilePlanner::plan_components(u32 first, u32 count) {
  const auto wanted =
      std::find_if(&windows_[first], &windows_[first] + count, [](const Area& a) { return !a.empty(); });
  if (wanted == &windows_[first] + count) return;
  const Area window = size_.component_area(size_.tile_area(tile_index_), first, reduce_).clipped(*wanted);
  if (window.empty()) return;

  kernels::FinishJob job{grid_of(window, window), {},         window.x0 - wanted->x0,
                         window.y0 - wanted->y0,  u16(first), tile_.present()};
  for (u32 c = first; c < first + count; ++c) job.has_level = job.has_level && top_resolution(c).index > 0;
  if (job.has_level) job.grid = grid_of(input_window(top_resolution(first), window), window);
  for (u32 i = 0; i < count; ++i) {
    if (job.has_level) {
      plan_subbands(top_resolution(first + i), window, 0, job.bands[i]);
    } else {
      job.bands[i][0] =
          tile_.present() ? plan_resolution(top_resolution(first + i), window, 1) : zeros(window.width());
    }
  }
  jobs_.finishes[JobLists::finish_list(count == 3, !tile_.present() || is_reversible(first))].push_back(job);
}

const Resolution& TilePlanner::top_resolution(u32 component) const {
  const auto resolutions = tile_.geometry().resolutions(component);
  if (reduce_ >= resolutions.size()) {
    fail(Code::bad_request, "cannot drop ", reduce_, " resolution levels: tile ", tile_index_, " has ",
         resolutions.size() - 1);
  }
  return resolutions[resolutions.size() - 1 - reduce_];
}

Area TilePlanner::input_window(const Resolution& resolution, const Area& window) const {
  const i64 reach = kernels::filter_reach(is_reversible(resolution.component));
  return Area::within(resolution.area, window.x0 - reach, window.y0 - reach, window.x1 + reach,
                      window.y1 + reach);
}

// Returns where the window's samples will be, `depth` launches before the last.
kernels::Band TilePlanner::plan_resolution(const Resolution& resolution, const Area& window, u32 depth) {
  if (window.empty()) return zeros(window.width());
  if (resolution.index == 0) return plan_subband(resolution, 0, window);
  kernels::LevelJob job{grid_of(input_window(resolution, window), window), {}, allocate(window)};
  plan_subbands(resolution, window, depth, job.bands);
  jobs_.levels[JobLists::level_list(depth, is_reversible(resolution.component))].push_back(job);
  return job.target;
}

void TilePlanner::plan_subbands(const Resolution& resolution, const Area& window, u32 depth,
                                kernels::Band (&bands)[4]) {
  const Area input = input_window(resolution, window);
  const Resolution& lower = tile_.geometry().resolutions(resolution.component)[resolution.index - 1];
  bands[0] = plan_resolution(lower, input.subband(0), depth + 1);
  for (u32 i = 0; i < 3; ++i) bands[i + 1] = plan_subband(resolution, i, input.subband(i + 1));
}

// Blocks are decoded whole, so the memory covers every block that the window touches.
kernels::Band TilePlanner::plan_subband(const Resolution& resolution, u32 band_index, const Area& window) {
  const u32 width_log2 = resolution.block_width_log2;
  const u32 height_log2 = resolution.block_height_log2;
  const Area blocks = window.cells(width_log2, height_log2);
  if (!has_data(resolution, band_index, blocks)) return zeros(window.width());

  const Subband band = resolution.band(band_index);
  const Area covered = band.area.covered_by(blocks, width_log2, height_log2);
  const kernels::Band memory = allocate(covered);
  const auto offset_of = [&](const Area& area) {
    return memory.offset + (area.y0 - covered.y0) * memory.pitch + (area.x0 - covered.x0);
  };
  BlockPlanner planner(tile_, tile_index_, resolution, band, size_.components[resolution.component].depth,
                       jobs_);
  for (u32 y = blocks.y0; y < blocks.y1; ++y) {
    for (u32 x = blocks.x0; x < blocks.x1; ++x) {
      const Area area = covered.covered_by({x, y, x + 1, y + 1}, width_log2, height_log2);
      const kernels::BlockArea place{offset_of(area), memory.pitch, u16(area.width()), u16(area.height())};
      const TileBlocks::Group* group =
          tile_.blocks().group(resolution, precinct_of(resolution, x, y), band_index);
      if (!group || !planner.add(tile_.blocks().block(*group, x, y), place)) clear(place);
    }
  }
  return {offset_of(window), memory.pitch};
}

bool TilePlanner::has_data(const Resolution& resolution, u32 band_index, const Area& blocks) const {
  const Area precincts =
      blocks.cells(resolution.precinct_blocks_x_log2(), resolution.precinct_blocks_y_log2());
  for (u32 y = precincts.y0; y < precincts.y1; ++y) {
    for (u32 x = precincts.x0; x < precincts.x1; ++x) {
      const u32 precinct =
          (y - resolution.precincts.y0) * resolution.precincts.width() + x - resolution.precincts.x0;
      const TileBlocks::Group* group = tile_.blocks().group(resolution, precinct, band_index);
      if (group && group->has_data) return true;
    }
  }
  return false;
}

// Columns keep their alignment in memory, so that whole strips and patches take one 16-byte access.
kernels::Band TilePlanner::allocate(const Area& area) {
  const u32 lead = area.x0 % kernels::kStripWidth;
  const u32 pitch = round_up(lead + area.width(), area.width() >= 32 ? 8 : kernels::kStripWidth);
  const kernels::Band band{u32(jobs_.coefficient_words) + lead, pitch};
  jobs_.coefficient_words += round_up(u64(pitch) * area.height(), 8);
  return band;
}

kernels::Band TilePlanner::zeros(u32 width) {
  const Area row{0, 0, std::max(width, 1U), 1};
  const u32 offset = allocate(row).offset;
  for (u32 x = 0; x < row.x1; x += tuning::kClearJobWords) {
    clear({offset + x, 0, u16(std::min(row.x1 - x, tuning::kClearJobWords)), 1});
  }
  return {offset, 0};
}

// Empty blocks side by side become one job.
void TilePlanner::clear(const kernels::BlockArea& area) {
  if (!jobs_.clears.empty()) {
    kernels::BlockArea& last = jobs_.clears.back();
    if (last.offset + last.width == area.offset && last.pitch == area.pitch && last.height == area.height &&
        u32(last.width + area.width) * area.height <= tuning::kClearJobWords) {
      last.width += area.width;
      return;
    }
  }
  jobs_.clears.push_back(area);
}

}  // namespace jp2cuda
