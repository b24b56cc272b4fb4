// A plain file, which any number of threads may read at once.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "core/base/error.h"
#include "kernels/types.h"

namespace jp2cuda::media {

class File {
 public:
  explicit File(const std::filesystem::path& path);
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  u64 size() const { return size_; }

  // Throws unless all of them are there.
  void read(u64 offset, std::span<u8> out) const;

  // Fewer where the file ends.
  std::vector<u8> read_up_to(u64 offset, u64 count) const;

 private:
  int descriptor_;
  u64 size_ = 0;
};

// Calls the function, and puts the file's name before the message of any Error that it throws.
template <class Function>
auto naming(const std::filesystem::path& file, Function function) {
  try {
    return function();
  } catch (const Error& error) {
    fail(error.code(), file.filename().string(), ": ", error.what());
  }
}

}  // namespace jp2cuda::media
