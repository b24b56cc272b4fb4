// What every call of the C API does: checks its arguments, takes structs of any version, and keeps exceptions
// on this side.
#pragma once

#include <algorithm>
#include <cstring>

#include "core/base/error.h"
#include "jp2cuda/image.h"
#include "jp2cuda/jp2cuda_c.h"
#include "kernels/types.h"

namespace jp2cuda::c_api {

// The statuses have the values of Code, and two more.
constexpr Code code_of(jp2cuda_status status) { return Code(status); }
static_assert(code_of(JP2CUDA_READ_FAILED) == Code::read_failed &&
              code_of(JP2CUDA_DAMAGED) == Code::damaged && code_of(JP2CUDA_BAD_REQUEST) == Code::bad_request);

// An Error with the rest of what a jp2cuda_error tells.
class DetailedError : public Error {
 public:
  DetailedError(const Status& status, std::size_t of_index, int errno_value = 0)
      : Error(status.code, status.message), index(of_index), system_error(errno_value) {}

  std::size_t index;
  int system_error;
};

// Only inside a catch block.
jp2cuda_status report_failure(jp2cuda_error* error) noexcept;

// The work on one item or source of many.
template <class Function>
void with_index(std::size_t index, Function function) {
  try {
    function();
  } catch (DetailedError& failure) {
    failure.index = index;
    throw;
  } catch (const std::exception&) {
    throw DetailedError(current_failure(), index);
  }
}

template <class Function>
jp2cuda_status call(jp2cuda_error* error, Function function) noexcept {
  try {
    function();
    return JP2CUDA_OK;
  } catch (const std::exception&) {
    return report_failure(error);
  }
}

template <class T>
T& required(T* pointer, const char* name) {
  if (!pointer) fail(Code::bad_request, name, " is NULL");
  return *pointer;
}

// The C++ enumerator that has the same number as a C one.
template <class Enum>
Enum enumerator(i32 value, i32 last, const char* name) {
  if (value < 0 || value > last) {
    fail(Code::bad_request, name, " is ", value, ", and must be from 0 to ", last);
  }
  return Enum(value);
}

// `known` is the struct's size in this version.
void check_struct_size(std::size_t given, std::size_t known, const char* name);

// Copies a struct of another version into `own`, which is cleared. It fails if a later member is set.
void copy_other_version(const void* given, std::size_t size, void* own, std::size_t known, const char* name);

// A copy of the struct at any address, in which the members that an older header lacks are zero.
template <class Struct>
Struct read_struct(const void* address, const char* name) {
  std::size_t size = 0;
  std::memcpy(&size, address, sizeof(size));
  Struct own{};
  if (size == sizeof(Struct)) {
    std::memcpy(&own, address, sizeof(Struct));
  } else {
    copy_other_version(address, size, &own, sizeof(Struct), name);
  }
  return own;
}

template <class Struct>
Struct given(const Struct* pointer, const char* name) {
  return read_struct<Struct>(&required(pointer, name), name);
}

template <class Struct>
Struct given_or_default(const Struct* pointer, const char* name) {
  return pointer ? given(pointer, name) : Struct{};
}

// An array's structs are as far apart as the first says.
template <class Struct>
Struct given_at(const Struct* first, std::size_t index, const char* name) {
  const std::size_t step = required(first, name).struct_size;
  check_struct_size(step, sizeof(Struct), name);
  return read_struct<Struct>(reinterpret_cast<const u8*>(first) + index * step, name);
}

// It writes only the members that both versions have.
template <class Struct>
void give(Struct* pointer, const char* name, Struct value) {
  value.struct_size = required(pointer, name).struct_size;
  check_struct_size(value.struct_size, sizeof(Struct), name);
  std::memcpy(pointer, &value, std::min(value.struct_size, sizeof(Struct)));
}

}  // namespace jp2cuda::c_api
