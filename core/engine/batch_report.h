// Queues a batch's stages on its stream, and tells its pictures what came of them.
#pragma once

#include "core/batch/batch_plan.h"
#include "core/device/stage_scope.h"

namespace jp2cuda {

class BatchReport {
 public:
  explicit BatchReport(std::span<const Slice> slices);

  u64 samples() const { return samples_; }

  // The threads that reading the packets is worth.
  u64 useful_threads() const;

  // For the host's part in a stage.
  StageScope scope(Stage stage) { return StageScope(stage, timed_ ? &times_ : nullptr); }

  // Threads read and plan tile by tile, so all of that is timed as Stage::parse, and shared out here.
  void share_out_parsing(double parse_share);

  // Kernels are gathered into one chain, and queued by flush(). Those of a timed batch go stage by stage.
  void add(Stream& stream, Stage stage, const std::vector<kernels::Launch>& launches);
  void flush(Stream& stream);

  // It flushes too.
  void queue(Stream& stream, const Downloads& downloads);

  // Once the stream is idle. Each picture gets an equal share of the times.
  void deliver(Stream& stream, const Launches& launches);

 private:
  void mark(Stream& stream, Stage stage);

  u64 samples_ = 0;
  u64 blocks_ = 0;
  u64 launches_ = 0;
  bool timed_ = false;
  std::vector<kernels::Launch> chain_;
  Stage first_in_chain_{};
  std::vector<Stage> marks_;  // in the stream, at the start and the end of each
  StageTimes times_{};
};

}  // namespace jp2cuda
