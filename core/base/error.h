// Inside the library a failure is an exception. The public functions turn it into a Status.
#pragma once

#include <atomic>
#include <chrono>
#include <new>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <system_error>
#include <type_traits>

#include "jp2cuda/status.h"

namespace jp2cuda {

class Error : public std::runtime_error {
 public:
  Error(Code code, const std::string& message) : std::runtime_error(message), code_(code) {}
  Code code() const { return code_; }

 private:
  Code code_;
};

// Joins its arguments as a stream would print them, except that bytes are numbers.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream out;
  const auto print = [&out](const auto& part) {
    if constexpr (std::is_same_v<decltype(part), const unsigned char&>) {
      out << unsigned(part);
    } else {
      out << part;
    }
  };
  (print(parts), ...);
  return out.str();
}

// As printable(), in place.
void make_printable(std::span<char> text) noexcept;

inline std::string hex(unsigned value) { return concat("0x", std::hex, std::uppercase, value); }

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Code code, const Parts&... parts) {
  throw Error(code, concat(parts...));
}

// The reverse of status_of() and guarded().
inline void check(const Status& status) {
  if (!status.ok()) throw Error(status.code, status.message);
}

template <class T>
T checked(Result<T> result) {
  check(result.status());
  return std::move(*result);
}

// How often a thread that waits looks whether its picture has been cancelled.
constexpr std::chrono::milliseconds kCancelPollInterval{10};

inline void throw_if_cancelled(const std::atomic<bool>& cancelled) {
  if (cancelled) fail(Code::cancelled, "cancelled");
}

// Only inside a catch block. Code::out_of_memory makes the engine try again with less, so it is given only
// for a want of memory or of threads.
inline Status current_failure() {
  try {
    throw;
  } catch (const Error& error) {
    return {error.code(), error.what()};
  } catch (const std::bad_alloc&) {
    return {Code::out_of_memory, "out of host memory"};
  } catch (const std::length_error&) {
    return {Code::out_of_memory, "out of host memory"};
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::resource_unavailable_try_again ||
        error.code() == std::errc::not_enough_memory) {
      return {Code::out_of_memory, printable(concat("the host is short of resources: ", error.what()))};
    }
    return {Code::read_failed, printable(error.what())};
  } catch (const std::exception& error) {
    return {Code::invalid, printable(concat("internal error: ", error.what()))};
  }
}

// The result of a function, or the failure that it threw.
template <class Function>
auto guarded(Function function) -> Result<decltype(function())> {
  try {
    return function();
  } catch (const std::exception&) {
    return current_failure();
  }
}

// The same for a function that has no result.
template <class Function>
Status status_of(Function function) {
  try {
    function();
    return {};
  } catch (const std::exception&) {
    return current_failure();
  }
}

}  // namespace jp2cuda
