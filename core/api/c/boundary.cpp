#include "core/api/c/boundary.h"

#include <algorithm>
#include <cstdio>

#include "jp2cuda/decoder.h"

namespace jp2cuda::c_api {
namespace {

jp2cuda_status describe_failure(jp2cuda_error* error, Code code, const char* message,
                                std::size_t index = JP2CUDA_NO_INDEX, int system_error = 0) {
  if (error) {
    *error = {jp2cuda_status(code), system_error, index, {}};
    std::snprintf(error->message, sizeof(error->message), "%s", message);
    make_printable({error->message, std::strlen(error->message)});
  }
  return jp2cuda_status(code);
}

}  // namespace

jp2cuda_status report_failure(jp2cuda_error* error) noexcept {
  try {
    throw;
  } catch (const DetailedError& failure) {
    return describe_failure(error, failure.code(), failure.what(), failure.index, failure.system_error);
  } catch (const Error& failure) {
    return describe_failure(error, failure.code(), failure.what());
  } catch (const std::exception&) {
    try {
      const Status status = current_failure();
      return describe_failure(error, status.code, status.message.c_str());
    } catch (const std::bad_alloc&) {
      return describe_failure(error, Code::out_of_memory, "out of host memory");
    }
  }
}

// No version has had a struct with no other member. That size is a pointer's, which is an easy slip.
void check_struct_size(std::size_t given, std::size_t known, const char* name) {
  constexpr std::size_t kMaxStruct = 1024;
  if (given <= sizeof(std::size_t) || given > kMaxStruct || given % sizeof(u32) != 0) {
    fail(Code::bad_request, "the struct_size of ", name, " is ", given, ", and must be its sizeof, ", known);
  }
}

void copy_other_version(const void* given, std::size_t size, void* own, std::size_t known, const char* name) {
  check_struct_size(size, known, name);
  const auto* bytes = static_cast<const u8*>(given);
  const std::size_t shared = std::min(size, known);
  std::memcpy(own, bytes, shared);
  if (std::any_of(bytes + shared, bytes + size, [](u8 byte) { return byte != 0; })) {
    fail(Code::unsupported, name, " sets a member that version ", version(), " of the library does not have");
  }
}

}  // namespace jp2cuda::c_api

const char* jp2cuda_version() { return jp2cuda::version(); }

const char* jp2cuda_status_name(jp2cuda_status status) {
  constexpr const char* kNames[] = {"ok",          "invalid",   "truncated",     "unsupported",   "limit",
                                    "bad_request", "no_device", "out_of_memory", "device_failed", "cancelled",
                                    "read_failed", "try_later", "forked",        "damaged"};
  static_assert(std::size(kNames) == JP2CUDA_DAMAGED + 1);
  return status >= 0 && status <= JP2CUDA_DAMAGED ? kNames[status] : "unknown";
}
