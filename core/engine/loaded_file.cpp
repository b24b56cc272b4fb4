#include "core/engine/loaded_file.h"

#include "core/base/tuning.h"
#include "core/layout/output_plan.h"

namespace jp2cuda {
namespace {

Image load_into_pinned(const Task& task, Ledger& ledger, const Team& team) {
  const ByteSource& file = task.source().codestream.source();
  const std::shared_ptr<u8> memory = ledger.lend(MemoryKind::pinned, file.size());
  const auto for_each = [&](u32 count, const std::function<void(u32)>& body) { team.for_each(count, body); };
  file.for_work(&task.cancelled, for_each).read_into(0, {memory.get(), file.size()});
  return Image::Source::open(ByteSource({memory.get(), file.size()}), 0, memory);
}

}  // namespace

// A picture that is decoded in slices needs only a slice's tiles at a time.
bool LoadedFile::suits(const Task& task, const Ledger& ledger) {
  const Image::Source& source = task.source();
  const ByteSource& file = source.codestream.source();
  if (file.in_memory() || file.may_hang() || task.cost.small || task.tiles.is_shared()) return false;
  const bool is_all_codestream = source.picture_count == 1 && file.size() / 5 * 4 <= task.cost.input_bytes;
  const bool fits = file.size() <= std::min(tuning::kMaxLoadedFile, ledger.budget() / 8) &&
                    task.cost.working_bytes <= ledger.working_budget();
  const u32 reduce = task.request.selection.reduce;
  return is_all_codestream && fits &&
         task.wants_every_packet(task.whole, {source, task.format, reduce, task.whole, task.whole});
}

LoadedFile::LoadedFile(Task& task, Ledger& ledger, const Team& team)
    : task_(task), other_(load_into_pinned(task, ledger, team)) {
  swap_images();
}

void LoadedFile::swap_images() {
  std::swap(task_.request.image, other_);
  task_.tiles.start_again(task_.source().codestream);
}

}  // namespace jp2cuda
