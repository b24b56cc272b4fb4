#include "bindings/gdal/virtual_file.h"

#include <cpl_conv.h>
#include <cpl_string.h>

#include <mutex>
#include <vector>

namespace jp2cuda::gdal {
namespace {

// A handle has a position, so each read in progress has one of its own.
class VirtualFile {
 public:
  explicit VirtualFile(const char* name) : name_(name), options_(CPLGetThreadLocalConfigOptions()) {}

  uint64_t size() {
    FileHandle handle = take_handle();
    if (!handle || VSIFSeekL(handle.get(), 0, SEEK_END) != 0) return 0;
    const uint64_t end = VSIFTellL(handle.get());
    give_back(std::move(handle));
    return end;
  }

  // The library's threads need the options of the thread that opened it, such as its credentials.
  int64_t read_at(uint64_t offset, void* into, size_t length, jp2cuda_error& error) {
    const CPLStringList own_options(CPLGetThreadLocalConfigOptions());
    CPLSetThreadLocalConfigOptions(options_.List());
    const CPLErrorHandlerPusher quiet(CPLQuietErrorHandler);
    CPLErrorReset();
    FileHandle handle = take_handle();
    const bool placed = handle && VSIFSeekL(handle.get(), offset, SEEK_SET) == 0;
    const size_t count = placed ? VSIFReadL(into, 1, length, handle.get()) : 0;
    CPLSetThreadLocalConfigOptions(own_options.List());
    if (count == 0) {
      CPLStrlcpy(error.message, CPLGetLastErrorMsg(), sizeof error.message);
      return -1;
    }
    give_back(std::move(handle));
    return int64_t(count);
  }

 private:
  FileHandle take_handle() {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) {
      lock.unlock();
      return FileHandle(VSIFOpenL(name_.c_str(), "rb"));
    }
    FileHandle handle = std::move(idle_.back());
    idle_.pop_back();
    return handle;
  }

  void give_back(FileHandle handle) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(handle));
  }

  const std::string name_;
  const CPLStringList options_;
  std::mutex mutex_;
  std::vector<FileHandle> idle_;
};

}  // namespace

// In an archive, each handle would inflate the file from its start. On a network, requests are slow and can
// overlap.
jp2cuda_source source_named(const char* name) {
  constexpr uint64_t kRemoteRequestCost = 256 << 10;
  constexpr uint32_t kRemoteParallelReads = 8;
  if (!STARTS_WITH(name, "/vsi")) return {.struct_size = sizeof(jp2cuda_source), .path = name};
  const bool remote = !VSIIsLocal(name);
  const bool packed =
      STARTS_WITH(name, "/vsizip") || STARTS_WITH(name, "/vsigzip") || STARTS_WITH(name, "/vsitar");
  auto* file = new VirtualFile(name);
  return {.struct_size = sizeof(jp2cuda_source),
          .read_at =
              [](void* user, uint64_t offset, void* into, size_t length, jp2cuda_error* error) {
                return static_cast<VirtualFile*>(user)->read_at(offset, into, length, *error);
              },
          .size = file->size(),
          .user = file,
          .release = [](void* user) { delete static_cast<VirtualFile*>(user); },
          .request_cost = remote ? kRemoteRequestCost : 0,
          .max_parallel_reads = remote && !packed ? kRemoteParallelReads : 1};
}

}  // namespace jp2cuda::gdal
