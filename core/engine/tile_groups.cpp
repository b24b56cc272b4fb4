#include "core/engine/tile_groups.h"

#include "core/base/tuning.h"
#include "core/layout/slices.h"

namespace jp2cuda {
namespace {

u32 tile_rows_of(const Task& task) {
  const ImageSize& size = task.source().codestream.size();
  const u32 reduce = task.request.selection.reduce;
  return u32(tile_row_at(size, reduce, task.whole.y1 - 1) - tile_row_at(size, reduce, task.whole.y0)) + 1;
}

u32 useful_groups(const Task& task, u32 multiprocessors) {
  const u64 least =
      std::max(tuning::kGroupSamplesPerMultiprocessor * multiprocessors, tuning::kMaxSmallPicture);
  const u64 groups = std::min<u64>(task.cost.samples / least, tuning::kMaxTileGroups);
  return groups < 2 ? 1 : std::min(u32(groups), tile_rows_of(task));
}

}  // namespace

// A group's bytes go up as they lie only if no other tile's are among them. And the stages of groups overlap,
// so they cannot be timed.
std::list<Task> tile_groups_of(const Task& task, u32 multiprocessors, u64 memory) {
  const Codestream& codestream = task.source().codestream;
  const u32 count = useful_groups(task, multiprocessors);
  std::list<Task> groups;
  if (count < 2 || !codestream.has_tiles_in_order() || task.tiles.is_shared() || task.request.time_stages ||
      task.cost.working_bytes > std::min(memory, kMaxSliceBytes)) {
    return groups;
  }
  const u32 reduce = task.request.selection.reduce;
  const u64 rows = u64(ceil_div(tile_rows_of(task), count)) * codestream.size().tile_size.height;
  for (u32 top = task.whole.y0; top < task.whole.y1; top = groups.back().group->y1) {
    Task& group = groups.emplace_back(task.request, task.format);
    group.cost = task.cost;
    group.whole = task.whole;
    group.group =
        slice_from(codestream.size(), reduce, task.whole, top,
                   round_up(std::min(ceil_shift(rows, reduce), task.whole.height()), kMinSliceRows));
    group.destination_free = task.destination_free;
    group.cancelled = task.cancelled.load();
  }
  return groups;
}

void join_outcomes(std::list<Task>& groups, Task& task) {
  for (Task& group : groups) {
    if (task.frame.status.ok()) task.frame.status = std::move(group.frame.status);
    task.note_damage(group.frame.damage);
    task.launches += group.launches;
    task.blocks += group.blocks;
    task.bytes_uploaded += group.bytes_uploaded;
  }
}

}  // namespace jp2cuda
