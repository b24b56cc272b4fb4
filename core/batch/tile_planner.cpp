#include "core/batch/tile_planner.h"

#include "core/base/tuning.h"

namespace jp2cuda {
namespace {

bool has_data(const TileIndex& index, const Resolution& resolution, u32 subband, const Area& precincts) {
  for (u32 y = precincts.y0; y < precincts.y1; ++y) {
    for (u32 x = precincts.x0; x < precincts.x1; ++x) {
      if (index.blocks(resolution.precinct_at(x, y), subband).band) return true;
    }
  }
  return false;
}

// The memory of one row of a window's code-blocks.
class BlockRow {
 public:
  BlockRow(const SubbandWindow& window, const Resolution& resolution, u32 y, u64 first_coefficient)
      : bounds_(window.coefficients), width_log2_(resolution.block_width_log2), pitch_(window.memory.pitch) {
    const u32 top = std::max(y << resolution.block_height_log2, bounds_.y0);
    height_ = u16(std::min<u64>(u64(y + 1) << resolution.block_height_log2, bounds_.y1) - top);
    origin_ = u32(first_coefficient) + window.memory.offset + (top - bounds_.y0) * pitch_ - bounds_.x0;
  }

  // Of the blocks from `begin` up to `end`, which are at most 65,535 samples wide together.
  kernels::BlockArea area(u32 begin, u32 end) const {
    const u32 left = std::max(begin << width_log2_, bounds_.x0);
    return {origin_ + left, pitch_, u16(std::min<u64>(u64(end) << width_log2_, bounds_.x1) - left), height_};
  }

 private:
  Area bounds_;
  u32 width_log2_;
  u32 pitch_;
  u32 origin_;  // where column 0 of the subband would be
  u16 height_;
};

}  // namespace

void TilePlanner::plan(u32 tile, const TileIndex& index, std::shared_ptr<const TileLayout> layout) {
  jobs_.note_damage(index.damage());
  for (const TilePart& part : index.header().parts()) jobs_.input.hold(part.owner);
  const bool own_parameters = index.header().has_own_parameters();
  if (own_parameters) codings_.clear();
  const std::size_t first_subband = jobs_.coded_subbands.size();
  for (const SubbandWindow& window : layout->subbands) {
    jobs_.coded_subbands.push_back(plan_subband(tile, index, window));
  }
  if (own_parameters) codings_.clear();

  count_wavelet_jobs(*layout);
  const u64 coefficient_words = layout->coefficient_memory.size() / sizeof(u32);
  const u64 ll_words = layout->ll_memory.size() / sizeof(u32);
  jobs_.tiles.push_back({std::move(layout), jobs_.coefficient_words, jobs_.ll_words, first_subband});
  jobs_.coefficient_words += coefficient_words;
  jobs_.ll_words += ll_words;
}

// False if the window has no data at all. It then takes no jobs.
bool TilePlanner::plan_subband(u32 tile, const TileIndex& index, const SubbandWindow& window) {
  const Resolution& resolution = index.geometry()->resolutions()[window.resolution];
  const u32 subband = window.subband - resolution.first_subband;
  const u32 across_log2 = resolution.precinct_blocks_x_log2();
  const u32 down_log2 = resolution.precinct_blocks_y_log2();
  const Area precincts = window.blocks.cells(across_log2, down_log2);
  if (!has_data(index, resolution, subband, precincts)) return false;

  BlockPlanner planner(coding_of(index, window), {u16(picture_), u16(tile)}, index.has_unread_data(), jobs_);
  const u32 blocks_in_clear =
      tuning::kClearJobWords >> (resolution.block_width_log2 + resolution.block_height_log2);
  for (u32 y = window.blocks.y0; y < window.blocks.y1; ++y) {
    const BlockRow row(window, resolution, y, jobs_.coefficient_words);
    u32 planned = window.blocks.x0;  // the blocks from here to the next with data are empty
    const auto clear_up_to = [&](u32 end) {
      for (; planned < end; planned += blocks_in_clear) {
        jobs_.clears.push_back(row.area(planned, std::min(planned + blocks_in_clear, end)));
      }
    };
    for (u32 column = precincts.x0; column < precincts.x1; ++column) {
      const auto [store, band] = index.blocks(resolution.precinct_at(column, y >> down_log2), subband);
      if (!band) continue;
      const auto blocks =
          store->blocks().subspan(band->first_block + (y - band->blocks.y0) * band->blocks.width());
      const u32 end = std::min(band->blocks.x1, window.blocks.x1);
      for (u32 x = std::max(band->blocks.x0, window.blocks.x0); x < end; ++x) {
        const CodeBlock& block = blocks[x - band->blocks.x0];
        if (block.last_contribution == kNoContribution) continue;
        if (!planner.add(block, store->contributions(), row.area(x, x + 1))) continue;
        clear_up_to(x);
        planned = x + 1;
      }
    }
    clear_up_to(window.blocks.x1);
  }
  return true;
}

const SubbandCoding& TilePlanner::coding_of(const TileIndex& index, const SubbandWindow& window) {
  const TileGeometry& geometry = *index.geometry();
  codings_.resize(geometry.subbands().size());
  std::optional<SubbandCoding>& coding = codings_[window.subband];
  if (coding) return *coding;
  const Resolution& resolution = geometry.resolutions()[window.resolution];
  return coding.emplace(index.header().parameters(), resolution,
                        geometry.subbands()[window.subband].orientation,
                        size_.components[resolution.component].depth);
}

void TilePlanner::count_wavelet_jobs(const TileLayout& layout) {
  const auto count = [&](u32 launch, const kernels::StripGrid& grid) {
    ++jobs_.wavelet[launch].jobs;
    jobs_.wavelet[launch].strip_rows += u64(grid.across()) * grid.down(1);
  };
  for (const LevelStep& step : layout.levels) count(step.launch, step.job.grid);
  for (const FinishStep& step : layout.finishes) count(step.launch, step.job.grid);
}

}  // namespace jp2cuda
