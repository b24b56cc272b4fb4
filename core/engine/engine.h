// What decodes pictures: the GPU, or OpenJPEG.
#pragma once

#include "core/base/routine.h"
#include "core/batch/resampling.h"
#include "core/batch/task.h"

namespace jp2cuda {

class Engine {
 public:
  virtual ~Engine() = default;

  // All but Cost::input_bytes and held_bytes. Cost::max_in_flight is what it can keep busy, whatever the
  // budget.
  virtual Cost cost_of(const Task& task) const = 0;

  // How many such pictures in flight that much memory is enough for.
  virtual u64 pictures_within(const Cost& cost, u64 budget) const = 0;

  // The most samples of small pictures that one batch should have.
  virtual u64 batch_samples() const = 0;

  // Starts on a worker thread, may end on any, and leaves each task its outcome. There are several tasks only
  // if all are small. `batches` is how many of this size are in flight.
  virtual Routine decode(std::span<Task* const> tasks, u32 batches) = 0;

  // Starts on any thread but a worker, and may end on any.
  virtual Routine resample(Resampling& step) = 0;
};

}  // namespace jp2cuda
