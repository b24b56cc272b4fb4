#include "core/engine/batch_report.h"

#include "core/base/tuning.h"

namespace jp2cuda {

BatchReport::BatchReport(std::span<const Slice> slices) {
  for (const Slice& slice : slices) {
    const Task& task = *slice.task;
    const auto in_slice = [&](u64 of_whole) { return of_whole * slice.area.height() / task.whole.height(); };
    samples_ += in_slice(task.cost.samples);
    blocks_ += in_slice(task.cost.blocks) + tuning::kBlocksOfPicture;
    timed_ |= task.request.time_stages;
  }
}

u64 BatchReport::useful_threads() const { return blocks_ / tuning::kBlocksPerThread; }

void BatchReport::share_out_parsing(double parse_share) {
  std::chrono::nanoseconds& parse = times_[std::size_t(Stage::parse)];
  const auto plan = std::chrono::duration_cast<std::chrono::nanoseconds>(parse * (1 - parse_share));
  times_[std::size_t(Stage::plan)] += plan;
  parse -= plan;
}

void BatchReport::add(Stream& stream, Stage stage, const std::vector<kernels::Launch>& launches) {
  constexpr std::size_t kUsualChain = 12;
  if (chain_.empty()) first_in_chain_ = stage;
  chain_.reserve(kUsualChain);
  chain_.insert(chain_.end(), launches.begin(), launches.end());
  if (timed_) flush(stream);
}

void BatchReport::flush(Stream& stream) {
  if (chain_.empty()) return;
  const StageScope range(first_in_chain_);
  mark(stream, first_in_chain_);
  stream.launch_chain(chain_);
  mark(stream, first_in_chain_);
  launches_ += chain_.size();
  chain_.clear();
}

void BatchReport::queue(Stream& stream, const Downloads& downloads) {
  add(stream, Stage::download, downloads.launches());
  flush(stream);
  const StageScope range(Stage::download);
  mark(stream, Stage::download);
  downloads.queue_transfers(stream);
  mark(stream, Stage::download);
}

void BatchReport::mark(Stream& stream, Stage stage) {
  if (!timed_) return;
  stream.mark(u32(marks_.size()));
  marks_.push_back(stage);
}

void BatchReport::deliver(Stream& stream, const Launches& launches) {
  for (u32 i = 0; i < marks_.size(); i += 2) times_[std::size_t(marks_[i])] += stream.time_between(i, i + 1);
  launches.pictures.front().task->bytes_uploaded += launches.bytes_uploaded;
  launches.pictures.front().task->launches += launches_;
  for (const auto [task, damage] : launches.pictures) {
    if (*damage != 0) task->note_damage(corrupt_block_in(*damage - 1));
    if (*damage != 0 && task->ht_may_be_too_deep) task->frame.status = too_deep_or_corrupt(*damage - 1);
    if (!task->request.time_stages) continue;
    for (std::size_t i = 0; i < kStageCount; ++i) {
      task->frame.times[i] += times_[i] / i64(launches.pictures.size());
    }
  }
}

}  // namespace jp2cuda
