// A plain file as a reader of ranges.
#pragma once

#include <system_error>

#include "core/base/error.h"
#include "jp2cuda/image.h"
#include "kernels/types.h"

namespace jp2cuda {

// A file of up to this size is read in one request when it is opened.
constexpr u64 kMaxReadWhole = 192 << 10;

class OpenError : public Error {
 public:
  OpenError(const std::string& path, int errno_value)
      : Error(Code::read_failed,
              printable(concat("cannot open ", path, ": ", std::generic_category().message(errno_value)))),
        cause(errno_value) {}

  int cause;
};

// Throws OpenError. Its reads fail once the file has been written to, since old headers and new data would
// make wrong pixels.
std::shared_ptr<const RangeReader> open_file_reader(const std::string& path);

// The range lies within the file.
std::shared_ptr<const RangeReader> range_of(std::shared_ptr<const RangeReader> file, const ByteRange& range);

// Opens ranges of files, such as a slide's tiles. Those that follow each other in one file share its reader.
class FileRanges {
 public:
  // A length of 0 is all the rest.
  std::shared_ptr<const RangeReader> open(const std::string& path, ByteRange range);

 private:
  std::string path_;
  std::shared_ptr<const RangeReader> file_;
};

}  // namespace jp2cuda
