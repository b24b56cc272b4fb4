// What decodes a submitted frame, and what it is given.
#pragma once

#include <atomic>
#include <functional>

#include "core/codestream/source.h"
#include "jp2cuda/decoder.h"

namespace jp2cuda {

struct FrameTask {
  Request request;
  Area whole;                // the selected pixels
  u32 frames_in_flight = 1;  // when it was submitted, itself included
  std::atomic<bool> cancelled = false;

  // The engine fills these in.
  Frame frame{};
  u64 launches = 0;
  u64 blocks = 0;
  u64 bytes_uploaded = 0;

  const Image::Source& source() const { return request.image.source(); }

  void note_damage(std::string damage) {
    if (frame.damage.empty()) frame.damage = std::move(damage);
  }
};

// Something that decodes frames: the GPU, or OpenJPEG.
class Engine {
 public:
  using Done = std::function<void()>;

  virtual ~Engine() = default;

  // Runs on a worker thread. Calls `done` exactly once, from any thread, when it has let go of the task.
  virtual void decode(FrameTask& task, Done done) noexcept = 0;

  // How many frames like this one it can keep busy.
  virtual u32 useful_frames(const Image::Source& source, const Area& whole) const = 0;

  virtual u64 memory_budget() const = 0;
  virtual std::shared_ptr<u8> allocate_host(std::size_t bytes) = 0;
  virtual void add_stats(Stats& stats) const = 0;
};

}  // namespace jp2cuda
