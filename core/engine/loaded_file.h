// A local file that is wanted whole is read into pinned memory that is used again, and goes up from there. By
// ranges it would be read into fresh pages, and then copied.
#pragma once

#include "core/batch/task.h"
#include "core/memory/ledger.h"

namespace jp2cuda {

// While it lives, the task's image is the one in that memory. Destroying it may free pinned memory.
class LoadedFile {
 public:
  static bool suits(const Task& task, const Ledger& ledger);

  // Throws if the file cannot be read, or there is no memory for it.
  LoadedFile(Task& task, Ledger& ledger, const Team& team);
  ~LoadedFile() { swap_images(); }
  LoadedFile(const LoadedFile&) = delete;
  LoadedFile& operator=(const LoadedFile&) = delete;

 private:
  void swap_images();

  Task& task_;
  Image other_;
};

}  // namespace jp2cuda
