#include "core/batch/fusion.h"

#include <algorithm>

namespace jp2cuda {
namespace {

bool has_whole_strips(const kernels::FinishJob& job) {
  return (job.target_x | u32(job.grid.x.out_begin) | u32(job.grid.x.out_end)) % kernels::kStripWidth == 0;
}

// Each is the component of its number, and has a sample for each pixel.
bool packs_components(const kernels::PackJob& pack, std::span<const kernels::ComponentTarget> targets) {
  if (targets.size() != 3 || !pack.regular_sources) return false;
  for (std::size_t c = 0; c < targets.size(); ++c) {
    const kernels::PackSource& source = pack.sources[c];
    if (source.samples.origin != targets[c].samples.origin || source.depth != pack.sources[0].depth ||
        source.width != pack.width || source.height != pack.height) {
      return false;
    }
  }
  return true;
}

}  // namespace

bool can_fuse(const kernels::FinishLaunch& finish, std::span<const kernels::FinishJob> jobs,
              std::span<const kernels::ComponentTarget> targets, const kernels::PackJob& pack) {
  return finish.color_transform && !finish.levels && pack.regular_targets && pack.steps.grid.points == 0 &&
         packs_components(pack, targets) && std::ranges::all_of(jobs, has_whole_strips);
}

}  // namespace jp2cuda
