// Keeps outputs off inputs, JPEG 2000 files, packages, read-only files and each other, under whatever name or
// link they are reached.
#pragma once

#include <set>

#include "core/cli/options/options.h"

namespace jp2cuda::cli {

class OutputGuard {
 public:
  explicit OutputGuard(const Options& options);

  // Throws if writing to one of them would destroy something.
  void check(const std::vector<Path>& outputs);

  // Throws if one of them has been reserved before. Returns whether all are plain files.
  bool reserve(const std::vector<Path>& outputs);

 private:
  void list_packages_around(const Path& path);

  std::set<std::pair<dev_t, ino_t>> inputs_;
  std::set<std::pair<dev_t, ino_t>> package_files_;
  std::set<Path> folders_seen_;
  std::span<const Job> jobs_unseen_;
  std::set<std::tuple<dev_t, ino_t, std::string>> reserved_;  // a folder, and a name in it
};

}  // namespace jp2cuda::cli
