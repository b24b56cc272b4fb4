// Inside the tool a failure is an exception, whose text is for the user.
#pragma once

#include <cerrno>
#include <cstring>
#include <new>
#include <stdexcept>
#include <string>

#include "core/media/reader.h"

namespace jp2cuda::cli {

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

[[noreturn]] inline void fail_to_write(const std::string& name, int error = errno) {
  throw std::runtime_error("cannot write " + name + ": " + std::strerror(error));
}

[[noreturn]] inline void fail_on_damage(const std::string& cause) {
  throw std::runtime_error(cause + "; --salvage writes what can be decoded");
}

inline std::string cause_of(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) ? "out of host memory" : error.what();
}

}  // namespace jp2cuda::cli
