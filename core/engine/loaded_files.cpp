#include "core/engine/loaded_files.h"

#include "core/base/tuning.h"
#include "core/layout/arena.h"
#include "core/layout/output_plan.h"

namespace jp2cuda {
namespace {

const ByteSource& file_of(const Task& task) { return task.source().codestream.source(); }

// A picture that is decoded in slices needs only a slice's tiles at a time.
bool is_worth_loading(const Task& task, const Ledger& ledger) {
  const ByteSource& file = file_of(task);
  if (file.in_memory() || file.may_hang() || task.tiles.is_shared()) return false;
  const Image::Source& source = task.source();
  const bool is_all_codestream = source.picture_count == 1 && file.size() / 5 * 4 <= task.cost.input_bytes;
  const u32 reduce = task.request.selection.reduce;
  return is_all_codestream && task.cost.working_bytes <= ledger.working_budget() &&
         task.wants_every_packet({source, task.format, reduce, task.whole, task.whole});
}

Image load(const Task& task, const std::shared_ptr<u8>& memory, u64 offset, const Team& team) {
  const std::span<u8> into(memory.get() + offset, file_of(task).size());
  const auto for_each = [&](u32 count, const std::function<void(u32)>& body) { team.for_each(count, body); };
  file_of(task).for_work(&task.cancelled, for_each).read_into(0, into);
  return Image::Source::open(ByteSource(into), 0, memory);
}

}  // namespace

LoadedFiles::LoadedFiles(std::span<Task* const> tasks, Ledger& ledger, const Team& team) {
  const u64 max_bytes = std::min(tuning::kMaxLoadedBytes, ledger.budget() / 8);
  Arena arena;
  for (Task* task : tasks) {
    const u64 bytes = file_of(*task).size();
    if (arena.size() + bytes <= max_bytes && is_worth_loading(*task, ledger)) {
      files_.push_back({task, arena.take(bytes)});
    }
  }
  if (files_.empty()) return;
  const Result<std::shared_ptr<u8>> memory =
      guarded([&] { return ledger.lend(MemoryKind::pinned, arena.size()); });
  if (!memory.ok()) return;
  team.for_each(u32(files_.size()), [&](u32 index) {
    File& file = files_[index];
    const Team own = team.limited_to(team.size() / files_.size());
    static_cast<void>(status_of([&] { file.other = load(*file.task, *memory, file.offset, own); }));
  });
  swap_images();
}

void LoadedFiles::swap_images() {
  for (auto& [task, offset, other] : files_) {
    if (!other) continue;
    std::swap(task->request.image, *other);
    task->tiles.start_again(task->source().codestream);
  }
}

}  // namespace jp2cuda
