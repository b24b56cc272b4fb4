#include "core/batch/tile_planner.h"

namespace jp2cuda {

void TilePlanner::plan(u32 tile, const TileIndex& index, std::shared_ptr<const TileLayout> layout) {
  jobs_.note_damage(index.damage());
  for (const TilePart& part : index.header().parts()) jobs_.input.hold(part.owner);
  const std::size_t first_subband = jobs_.subbands.size();
  std::optional<SubbandCoding::Component> component;
  for (const SubbandWindow& window : layout->subbands) {
    const u32 own = index.geometry()->resolutions()[window.resolution].component;
    if (!component || component->index != own) component.emplace(index.header().parameters(), size_, own);
    plan_blocks(index, window, *component, {u16(picture_), u16(tile)}, jobs_);
  }

  count_wavelet_jobs(*layout);
  const JobLists::Tile& added =
      jobs_.tiles.emplace_back(JobLists::Tile{std::move(layout), jobs_.coefficients, first_subband});
  for (u32 tier = 0; tier <= kWideTier; ++tier) jobs_.coefficients[tier] += added.layout->tiers[tier].size();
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
