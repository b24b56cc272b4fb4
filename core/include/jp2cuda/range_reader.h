// A file that is read a range at a time, for Image::open_ranges.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "jp2cuda/status.h"

namespace jp2cuda {

// It is called on the thread that opens the image, and then on the library's, several at once. An
// exception that it throws becomes Code::read_failed, with its text.
class JP2CUDA_API RangeReader {
 public:
  struct Traits {
    // A request takes as long as this many bytes, so gaps up to that size are read through. With 0, joining
    // ranges at most doubles the bytes.
    std::uint64_t request_cost = 0;

    std::uint32_t max_parallel_reads = 0;  // 0 is automatic

    // Its reads never hang, so the decoder's threads make them, in any number. Any other reader is called on
    // the I/O threads, which a cancelled frame does not wait for. The image's last copy does.
    bool is_local = false;
  };

  // A plain file, which any threads may read at once. Its reads fail once the file has been written to.
  static Result<std::shared_ptr<const RangeReader>> open_file(const std::string& path) noexcept;

  virtual ~RangeReader() = default;

  virtual std::uint64_t size() const = 0;

  // Returns how many bytes it read. After a short read it is asked for the rest; reading none is a failure.
  virtual Result<std::size_t> read_at(std::uint64_t offset, std::span<std::uint8_t> into) const = 0;

  virtual Traits traits() const { return {}; }

  // A local reader is told of several ranges before the first is read.
  virtual void will_read(std::uint64_t /*offset*/, std::uint64_t /*length*/) const {}
};

}  // namespace jp2cuda
