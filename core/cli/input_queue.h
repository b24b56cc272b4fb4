// Opens the inputs ahead of their turn, on I/O threads, and gives their writers in order.
#pragma once

#include "core/cli/writers/writer.h"
#include "core/media/read_ahead.h"

namespace jp2cuda::cli {

class InputQueue {
 public:
  explicit InputQueue(const WriterContext& context) : context_(context), unopened_(context.options.jobs) {}

  // A pipe may wait for what we write, so it is opened only if the caller has nothing else to do.
  void open_ahead(bool caller_is_idle);

  bool has_unopened() const { return !unopened_.empty(); }

  // Null if none is being opened.
  const Job* next() const { return opened_.empty() ? nullptr : opened_.front().job; }

  // Waits for that one, and throws if it could not be opened.
  std::unique_ptr<Writer> take();

 private:
  struct Opened {
    const Job* job;
    u64 bytes;
  };

  const WriterContext& context_;
  std::span<const Job> unopened_;
  std::optional<FileStatus> next_status_;  // of the first of those
  std::deque<Opened> opened_;
  u64 bytes_ahead_ = 0;
  media::OrderedTasks<std::unique_ptr<Writer>> writers_{media::parallel_reads()};
};

}  // namespace jp2cuda::cli
