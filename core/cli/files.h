// Reading inputs, and writing outputs that are either whole or absent. Failures are std::runtime_error.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <stdexcept>

#include "jp2cuda/image.h"

namespace jp2cuda::cli {

template <class T>
T value_of(Result<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().message);
  return std::move(*result);
}

// A regular file is mapped, so that decoding a region reads only the part of it that is needed.
Image open_image(const std::filesystem::path& path);

// It has no name until publish(), so even a program that is killed leaves nothing behind.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(const void* bytes, std::size_t count);
  void write(const std::string& text) { write(text.data(), text.size()); }

  // Flushes and closes it, under a hidden name.
  void finish();
  void publish();

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::filesystem::path hidden_;
  bool named_ = false;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

}  // namespace jp2cuda::cli
