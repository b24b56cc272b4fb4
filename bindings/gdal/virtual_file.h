// One of GDAL's files as a source of the C API.
#pragma once

#include <cpl_string.h>
#include <cpl_vsi.h>
#include <jp2cuda/jp2cuda_c.h>

#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace jp2cuda::gdal {

struct CloseFile {
  void operator()(VSILFILE* file) const { VSIFCloseL(file); }
};
using FileHandle = std::unique_ptr<VSILFILE, CloseFile>;

// The library reads a plain file itself, and any other through GDAL. A compressed one is inflated once, and
// read from that copy.
class VirtualFile {
 public:
  explicit VirtualFile(const char* name);

  // It must outlive the images that are opened from this.
  jp2cuda_source source();

  // Null unless the file is compressed. It may be used while the library is not reading.
  VSILFILE* copy() const { return copy_.get(); }

 private:
  uint64_t size();
  int64_t read_at(uint64_t offset, void* into, size_t length, jp2cuda_error& error);

  // A handle has a position, so each read in progress has one of its own.
  FileHandle take_handle();
  void give_back(FileHandle handle);

  const std::string name_;
  const CPLStringList options_;
  const FileHandle copy_;
  std::mutex mutex_;
  std::vector<FileHandle> idle_;
};

}  // namespace jp2cuda::gdal
