#include "core/cli/output_guard.h"

#include <unistd.h>

#include <utility>

#include "core/cli/errors.h"
#include "core/media/containers/container.h"
#include "core/media/playlists/folder.h"

namespace jp2cuda::cli {
namespace {

// A terminal or a socket may be both input and output, and loses nothing by it.
bool holds_data(const std::optional<FileStatus>& status) {
  return status && (S_ISREG(status->st_mode) || S_ISBLK(status->st_mode));
}

bool begins_as_jpeg2000(const Path& output) {
  const File file(std::fopen(is_standard_stream(output) ? "/dev/stdout" : output.c_str(), "rb"));
  std::array<std::uint8_t, 64> start{};
  const Bytes head(start.data(), file ? std::fread(start.data(), 1, start.size(), file.get()) : 0);
  return sniff(head) != FileKind::unknown || is_nitf(head);
}

// The superuser may write anything, and replacing a file needs only its folder's leave. The mode still says
// what its owner wants.
bool is_read_only(const Path& output, const FileStatus& status) {
  return (status.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0 || access(output.c_str(), W_OK) != 0;
}

[[noreturn]] void refuse(const Path& output, const std::string& reason) {
  throw std::runtime_error("will not write over " + output_name(output) + ": " + reason);
}

}  // namespace

OutputGuard::OutputGuard(const Options& options) : jobs_unseen_(options.jobs) {
  const auto keep = [&](const Path& input) {
    const std::optional<FileStatus> status = input_status(input);
    if (holds_data(status)) inputs_.emplace(status->st_dev, status->st_ino);
  };
  for (const Job& job : options.jobs) keep(job.input);
  keep(options.location.keys);
  keep(options.location.private_key);
}

// A package's assets may lie in folders below its asset map.
void OutputGuard::list_packages_around(const Path& path) {
  std::error_code ignored;
  for (Path folder = std::filesystem::canonical(path, ignored); folder.has_relative_path();
       folder = folder.parent_path()) {
    if (!std::filesystem::is_directory(folder, ignored)) continue;
    if (!folders_seen_.insert(folder).second) return;
    for (const Path& file : media::Folder::files_in(folder)) {
      if (const std::optional<FileStatus> status = input_status(file)) {
        package_files_.emplace(status->st_dev, status->st_ino);
      }
    }
  }
}

// The name counts too, since a JPEG 2000 file may be damaged at its start, or unreadable.
void OutputGuard::check(const std::vector<Path>& outputs) {
  for (const Path& output : outputs) {
    const std::optional<FileStatus> status = output_status(output);
    if (!holds_data(status)) continue;
    if (inputs_.contains({status->st_dev, status->st_ino})) refuse(output, "it is an input");
    if (begins_as_jpeg2000(output)) refuse(output, "it is a JPEG 2000 file");
    if (media::is_package(output)) refuse(output, "it is a track file, a playlist or an asset map");
    if (media::container_of(output)) refuse(output, "it is a video in a container");
    list_packages_around(output);
    // Another hard link to the file may be in an input's package.
    for (const Job& job : status->st_nlink > 1 ? std::exchange(jobs_unseen_, {}) : std::span<const Job>()) {
      list_packages_around(job.input);
    }
    if (package_files_.contains({status->st_dev, status->st_ino})) refuse(output, "it is part of a package");
    if (plain_file_of(output) && is_read_only(output, *status)) refuse(output, "it is read-only");
    if (status->st_size > 0 && has_jpeg2000_suffix(plain_file_of(output).value_or(""))) {
      refuse(output, "it is named as a JPEG 2000 file");
    }
  }
}

bool OutputGuard::reserve(const std::vector<Path>& outputs) {
  bool all_plain = true;
  for (const Path& output : outputs) {
    const std::optional<Path> file = plain_file_of(output);
    all_plain = all_plain && file;
    if (!file) continue;
    const std::optional<FileStatus> folder = output_status((Path(".") / *file).parent_path());
    if (folder && !reserved_.emplace(folder->st_dev, folder->st_ino, file->filename()).second) {
      throw std::runtime_error("an earlier input or channel already goes to " + output.string());
    }
  }
  return all_plain;
}

}  // namespace jp2cuda::cli
