// Calling a RangeReader: until a range is full, several at once, and so that the wait can be cancelled.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <vector>

#include "core/base/process_mark.h"
#include "jp2cuda/range_reader.h"

namespace jp2cuda {

// Runs body(0) to body(count - 1), perhaps on several threads, and rethrows a failure.
using ForEach = std::function<void(u32 count, const std::function<void(u32)>& body)>;

// Every function throws if the reader fails.
class ReaderCalls {
 public:
  struct Read {
    u64 offset;
    std::span<u8> into;
    std::shared_ptr<const void> owner;  // of `into`
  };

  explicit ReaderCalls(std::shared_ptr<const RangeReader> reader);
  ~ReaderCalls();  // waits for the calls that were left behind

  u64 size() const { return size_; }
  const RangeReader::Traits& traits() const { return traits_; }
  u32 max_parallel_reads() const;

  // Without `cancelled`, the calling thread reads them in turn. `for_each` may be empty.
  void read_all(const std::vector<Read>& reads, const std::atomic<bool>* cancelled,
                const ForEach& for_each) const;

 private:
  struct Running {
    std::mutex mutex;
    std::condition_variable changed;
    u32 calls = 0;
  };

  void fill(const Read& read) const;
  void read_locally(const std::vector<Read>& reads, const std::atomic<bool>& cancelled,
                    const ForEach& for_each) const;
  void read_on_io_threads(std::span<const Read> reads, const std::atomic<bool>& cancelled) const;

  const std::shared_ptr<const RangeReader> reader_;
  const RangeReader::Traits traits_;
  const u64 size_;
  PerProcess<Running> running_;
};

}  // namespace jp2cuda
