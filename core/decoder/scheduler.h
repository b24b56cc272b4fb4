// A Decoder's insides: takes requests, runs them on an engine, and gives the frames back in order.
#pragma once

#include "core/decoder/frame_queue.h"
#include "core/runtime/device.h"
#include "core/runtime/worker_pool.h"

namespace jp2cuda {

class Scheduler {
 public:
  // Without a device it decodes on the CPU.
  Scheduler(const Config& config, const std::shared_ptr<Device>& device);
  ~Scheduler();

  void submit(Request request);
  u32 depth_limit(const Request& request) const;
  Stats stats() const;

  FrameQueue& queue() { return queue_; }
  Engine& engine() { return *engine_; }

 private:
  void start_frames();
  void end_frame(FrameQueue::Entry& entry);
  u32 depth_limit(const Request& request, const Area& whole) const;

  const u32 max_frames_;
  const bool has_device_;
  FrameQueue queue_;
  std::unique_ptr<Engine> engine_;
  WorkerPool workers_;
};

}  // namespace jp2cuda
