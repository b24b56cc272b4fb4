// The command line of jp2cuda-decode.
#pragma once

#include <set>
#include <vector>

#include "core/cli/path.h"
#include "core/media/mxf/track_file.h"
#include "jp2cuda/color.h"
#include "jp2cuda/jp2cuda.h"

namespace jp2cuda::cli {

enum class FileFormat { pgx, png, pnm, tiff, npy, y4m };

struct Job {
  Path input;
  Path output;
};

struct Options {
  enum class Action { decode, info, help, version };

  Action action = Action::decode;
  Config config;
  Selection selection;
  ColorContext color;
  std::optional<std::uint32_t> index;
  std::uint64_t max_pixels = 0;
  FileFormat format = FileFormat::png;
  bool salvage = false;
  bool stats = false;
  bool json = false;

  // For packages.
  std::string playlist;
  Path keys;
  media::Eye eye = media::Eye::left;

  Path folder;  // empty unless the outputs go in one
  std::vector<Job> jobs;
  std::set<std::string> given;  // the options on the command line, by their names
  std::string warning;          // about the command line
};

// Throws UsageError.
Options parse_options(int argc, char** argv);

extern const char* const kUsage;

}  // namespace jp2cuda::cli
