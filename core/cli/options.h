// The command line of jp2cuda-decode.
#pragma once

#include <filesystem>
#include <stdexcept>
#include <vector>

#include "jp2cuda/jp2cuda.h"

namespace jp2cuda::cli {

enum class FileFormat { pgx, png, pnm };

struct Job {
  std::filesystem::path input;
  std::filesystem::path output;
};

struct Options {
  enum class Action { decode, info, help, version };

  Action action = Action::decode;
  Config config;
  Selection selection;
  FileFormat format = FileFormat::png;
  bool strict = false;
  bool stats = false;
  std::filesystem::path folder;  // empty unless the outputs go in one
  std::vector<Job> jobs;
};

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

Options parse_options(int argc, char** argv);

extern const char* const kUsage;

}  // namespace jp2cuda::cli
