// A local file that is wanted whole is read into pinned memory that is used again, and goes up from there. By
// ranges it would be read into fresh pages, and then copied.
#pragma once

#include "core/batch/task.h"
#include "core/memory/ledger.h"

namespace jp2cuda {

// While it lives, those tasks' images are the ones in that memory. Destroying it may free pinned memory.
class LoadedFiles {
 public:
  // A file that fails to load is left to be read by ranges, which needs less memory or tells the cause.
  LoadedFiles(std::span<Task* const> tasks, Ledger& ledger, const Team& team);
  ~LoadedFiles() { swap_images(); }
  LoadedFiles(const LoadedFiles&) = delete;
  LoadedFiles& operator=(const LoadedFiles&) = delete;

  bool empty() const { return files_.empty(); }

 private:
  struct File {
    Task* task;
    u64 offset;  // in the memory that they share
    std::optional<Image> other{};
  };

  void swap_images();

  std::vector<File> files_;
};

}  // namespace jp2cuda
