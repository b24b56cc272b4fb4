// What the tool prints.
#pragma once

#include <filesystem>
#include <string>

#include "jp2cuda/jp2cuda.h"

namespace jp2cuda::cli {

void print_info(const std::filesystem::path& path, const Image& image);
void print_stats(const Decoder& decoder);

// Messages and, on a terminal, a line of progress; all on standard error.
class Reporter {
 public:
  explicit Reporter(std::size_t files);
  ~Reporter();

  void say(const std::string& message);
  void file_done();

 private:
  void erase_progress() const;

  std::size_t files_;
  std::size_t done_ = 0;
  bool shows_progress_;
};

}  // namespace jp2cuda::cli
