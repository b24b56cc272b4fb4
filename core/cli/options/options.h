// The command line of jp2cuda-decode.
#pragma once

#include <set>
#include <vector>

#include "core/cli/path.h"
#include "core/media/reader.h"
#include "jp2cuda/color.h"
#include "jp2cuda/jp2cuda.h"

namespace jp2cuda::cli {

enum class FileFormat { pgx, png, pnm, tiff, npy, y4m };

struct Job {
  Path input;
  Path output;
};

struct Options {
  media::Location location_of(const Path& input) const { return {input, playlist, keys}; }
  media::Access access() const;
  bool encodes_bands() const {
    return format == FileFormat::png || format == FileFormat::pnm || format == FileFormat::pgx;
  }

  Config config;
  Selection selection;
  ColorContext color;
  std::optional<std::uint32_t> index;
  std::uint64_t max_pixels = 0;
  FileFormat format = FileFormat::png;
  bool salvage = false;
  bool stats = false;
  bool info = false;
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

// Throws UsageError. Empty after --help or --version, whose text it prints.
std::optional<Options> parse_options(int argc, char** argv);

// Sets the jobs and the format, from the paths and from the value of --format, which may be empty.
void assign_outputs(std::vector<Path> paths, const std::string& format, Options& options);

// One for each core, or as many as --max-memory has room for.
u32 writer_threads(const Options& options);

// What the decoder and the pictures in flight may take: what the writers leave of --max-memory, or else half
// of the host's.
u64 memory_limit(const Options& options);

// Of the input that is read ahead of the decoder.
std::uint64_t max_bytes_ahead(const Options& options);

}  // namespace jp2cuda::cli
