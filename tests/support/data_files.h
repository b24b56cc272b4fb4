// The outside test files, which JP2CUDA_DATA points to, and files of the tests' own.
#pragma once

#include <filesystem>
#include <map>

#include "tests/support/planes.h"

namespace jp2cuda::testing {

std::filesystem::path data_path(const std::string& relative);

// From SetUp(): skips the test if the files are missing, or fails it if JP2CUDA_REQUIRE_DATA is set.
void require_data();

// The files in reported/ that must give a warning, and some words of it.
std::map<std::string, std::string> reported_warnings();

Data read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, Bytes bytes);

// It may be xz-compressed.
Samples read_pgx(const std::filesystem::path& path);

// 8-bit red, green and blue. Alpha is opaque if the file has none.
Planes read_png(const std::filesystem::path& path, bool with_alpha = false);

// The rows of a tab-separated file, by column name. Empty if there is no such file.
using Row = std::map<std::string, std::string>;
std::vector<Row> read_table(const std::filesystem::path& path);

std::vector<std::string> split(const std::string& text, char separator);

// A new folder, removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  std::string operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace jp2cuda::testing
