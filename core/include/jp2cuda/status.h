// How the library reports failure. It throws nothing at its caller.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#define JP2CUDA_API __attribute__((visibility("default")))

namespace jp2cuda {

enum class Code {
  ok,
  invalid,        // not JPEG 2000, or against its rules
  truncated,      // ends before its main header does
  unsupported,    // valid, but uses a feature that the message names
  limit,          // claims more than a stated limit
  bad_request,    // the options or the destination do not suit the picture
  no_device,      // no GPU, or a driver that is too old
  out_of_memory,  // does not fit, even in slices
  device,         // a CUDA call failed
  cancelled,
  read_failed,  // a file cannot be opened or read, or a RangeReader failed

  // Part of the picture is missing or corrupt. A frame's pixels are written all the same, with what could be
  // decoded. Each code has the number of its twin in the C API.
  damaged = 13,
};

// Text that is safe on a terminal or in a log. UTF-8 is kept. Each byte that is not UTF-8, or is part of a
// control character, a line break or a change of direction, becomes '?'.
JP2CUDA_API std::string printable(std::string_view text);

struct [[nodiscard]] Status {
  Code code = Code::ok;
  std::string message;  // printable UTF-8, whatever the file holds

  bool ok() const { return code == Code::ok; }
};

// A value, or the reason that there is none.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(Status status) : status_(std::move(status)) {}

  bool ok() const { return value_.has_value(); }
  const Status& status() const { return status_; }

  // Only if ok().
  T& operator*() { return *value_; }
  const T& operator*() const { return *value_; }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }

 private:
  std::optional<T> value_;
  Status status_;
};

}  // namespace jp2cuda
