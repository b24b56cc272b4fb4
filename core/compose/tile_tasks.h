// Reads and opens some of a wave's tiles, and makes the engine's tasks for their pieces.
#pragma once

#include "core/compose/wave.h"
#include "core/schedule/job_queue.h"

namespace jp2cuda {

class TileTasks {
 public:
  TileTasks(JobQueue& queue, Account& account, const ColorManager& colors, u8* store)
      : queue_(queue), colors_(colors), store_(store), job_(Job::Kind::batch, account) {}

  // A tile that cannot be read, opened or prepared has its outcome at once, and no task.
  void make(std::span<Wave::Tile* const> tiles, const std::atomic<bool>& cancelled);

  Job& job() { return job_; }

  // Once the job has finished.
  void tell_tiles() const;

 private:
  class Maker;

  struct Made {
    Wave::Tile* tile;
    std::unique_ptr<Item> task;
  };

  JobQueue& queue_;
  const ColorManager& colors_;
  u8* store_;
  std::vector<Wave::Tile*> tiles_;  // of each of the job's items
  Job job_;
};

}  // namespace jp2cuda
