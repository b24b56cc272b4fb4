#include "core/jobs/tile_planner.h"

#include "core/base/tuning.h"

namespace jp2cuda {

void TilePlanner::plan(u32 tile, const TileIndex& index, std::shared_ptr<const TileLayout> layout,
                       const Team& team) {
  const TileLayout& own = *layout;
  const Area area = size_.tile_area(tile);
  const Area of_layout = own.tile == tile ? area : size_.tile_area(own.tile);
  jobs_.tiles.push_back({std::move(layout), i64(area.x0) - of_layout.x0, i64(area.y0) - of_layout.y0,
                         jobs_.coefficients, jobs_.subbands.size()});
  jobs_.subbands.resize(jobs_.subbands.size() + own.subbands.size());
  for (u32 tier = 0; tier <= kWideTier; ++tier) jobs_.coefficients[tier] += own.tiers[tier].size();
  count_wavelet_jobs(own);

  const Team planners = team.limited_to(own.block_count / tuning::kBlocksPerPlanThread);
  const std::span<BlockLists> shares = jobs_.widen(planners.size());
  shares.front().note_damage(index.damage());
  for (const TilePart& part : index.header().parts()) shares.front().input.hold(part.owner);
  planners.for_each(planners.size(),
                    [&](u32 share) { plan_share(tile, index, share, planners.size(), shares[share]); });
}

// The last tile's blocks are shared equally, and a subband goes with its middle one.
void TilePlanner::plan_share(u32 tile, const TileIndex& index, u32 share, u32 shares, BlockLists& blocks) {
  const JobLists::Tile& entry = jobs_.tiles.back();
  const TileLayout& layout = *entry.layout;
  const u64 begin = layout.block_count * share / shares;
  const u64 end = layout.block_count * (share + 1) / shares;
  blocks.input.read_in_place(in_place_);
  std::optional<SubbandCoding::Component> component;
  u64 before = 0;
  for (std::size_t i = 0; i < layout.subbands.size(); ++i) {
    const SubbandWindow& window = layout.subbands[i];
    const u64 middle = std::exchange(before, before + window.blocks.count()) + window.blocks.count() / 2;
    if (middle < begin || middle >= end) continue;
    const u32 own = index.geometry()->resolutions()[window.resolution].component;
    if (!component || component->index != own) component.emplace(index.header().parameters(), size_, own);
    jobs_.subbands[entry.first_subband + i] = plan_blocks(
        index, window, *component, {u16(picture_), u16(tile)}, entry.first_coefficients[window.tier], blocks);
  }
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
