#include "core/engine/batch_cutter.h"

#include "core/layout/slices.h"

namespace jp2cuda {
namespace {

bool has_failed(const Task* task) { return !task->frame.status.ok(); }

}  // namespace

BatchCutter::BatchCutter(std::span<Task* const> tasks, u64 memory)
    : rest_(tasks), memory_(std::clamp<u64>(memory, 1, kMaxSliceBytes)), pictures_(tasks.size()) {
  cut();
}

void BatchCutter::advance() {
  const Slice& last = slices_.back();
  if (last.area.y1 < last.task->area().y1 && !has_failed(last.task)) {
    rows_done_ += last.area.height();
  } else {
    rest_ = {std::find(rest_.begin(), rest_.end(), last.task) + 1, rest_.end()};
    rows_ = rows_done_ = 0;
    forget_tiles();
  }
  cut();
}

bool BatchCutter::shrink() {
  if (slices_.size() > 1) {
    pictures_ = slices_.size() / 2;
  } else if (const u32 rows = slices_.front().area.height(); rows > kMinSliceRows) {
    pictures_ = 1;
    rows_ = round_up(rows / 2, kMinSliceRows);
  } else {
    return false;
  }
  cut();
  return true;
}

void BatchCutter::cut() {
  slices_.clear();
  for (auto task = rest_.begin(); task != rest_.end() && slices_.size() < pictures_; ++task) {
    if (!has_failed(*task)) slices_.push_back({*task, (*task)->area()});
  }
  if (slices_.size() != 1) return;
  Slice& slice = slices_.front();
  const Task& task = *slice.task;
  if (rows_ == 0) choose_rows(task);
  slice.area = slice_from(task.source().codestream.size(), task.request.selection.reduce, task.area(),
                          task.area().y0 + rows_done_, rows_);
  if (slice.area.height() < task.area().height()) slice.kept = &kept_;
}

// The estimate errs on the high side, so a picture that nearly fits is tried whole.
void BatchCutter::choose_rows(const Task& task) {
  const u64 bytes = task.cost.working_bytes;
  const u64 slices = bytes - bytes / 8 <= memory_ ? 1 : ceil_div(bytes, memory_);
  rows_ = round_up(u32(ceil_div<u64>(task.area().height(), slices)), kMinSliceRows);
}

}  // namespace jp2cuda
