#include "bindings/gdal/virtual_file.h"

#include <cpl_conv.h>

#include "bindings/gdal/compressed_file.h"

namespace jp2cuda::gdal {

VirtualFile::VirtualFile(const char* name)
    : name_(name),
      options_(CPLGetThreadLocalConfigOptions()),
      copy_(is_compressed(name_) ? inflated_copy(name_) : nullptr) {}

// Members of an archive share its handle. On a network, requests are slow and can overlap.
jp2cuda_source VirtualFile::source() {
  constexpr uint64_t kRemoteRequestCost = 256 << 10;
  constexpr uint32_t kRemoteParallelReads = 8;
  if (!name_.starts_with("/vsi")) return {.struct_size = sizeof(jp2cuda_source), .path = name_.c_str()};
  const bool remote = !copy_ && !VSIIsLocal(name_.c_str());
  const bool packed =
      name_.starts_with("/vsizip") || name_.starts_with("/vsigzip") || name_.starts_with("/vsitar");
  return {.struct_size = sizeof(jp2cuda_source),
          .read_at =
              [](void* user, uint64_t offset, void* into, size_t length, jp2cuda_error* error) {
                return static_cast<VirtualFile*>(user)->read_at(offset, into, length, *error);
              },
          .size = size(),
          .user = this,
          .request_cost = remote ? kRemoteRequestCost : 0,
          .max_parallel_reads = remote && !packed ? kRemoteParallelReads : 1};
}

uint64_t VirtualFile::size() {
  FileHandle handle = take_handle();
  VSILFILE* const file = copy_ ? copy_.get() : handle.get();
  if (!file || VSIFSeekL(file, 0, SEEK_END) != 0) return 0;
  const uint64_t end = VSIFTellL(file);
  give_back(std::move(handle));
  return end;
}

// The library's threads need the options of the thread that opened it, such as its credentials.
int64_t VirtualFile::read_at(uint64_t offset, void* into, size_t length, jp2cuda_error& error) {
  const CPLStringList own_options(CPLGetThreadLocalConfigOptions());
  CPLSetThreadLocalConfigOptions(options_.List());
  const CPLErrorHandlerPusher quiet(CPLQuietErrorHandler);
  CPLErrorReset();
  FileHandle handle = take_handle();
  VSILFILE* const file = copy_ ? copy_.get() : handle.get();
  const bool placed = file && VSIFSeekL(file, offset, SEEK_SET) == 0;
  const size_t count = placed ? VSIFReadL(into, 1, length, file) : 0;
  CPLSetThreadLocalConfigOptions(own_options.List());
  if (count == 0) {
    CPLStrlcpy(error.message, CPLGetLastErrorMsg(), sizeof error.message);
    return -1;
  }
  give_back(std::move(handle));
  return int64_t(count);
}

FileHandle VirtualFile::take_handle() {
  if (copy_) return nullptr;
  std::unique_lock lock(mutex_);
  if (idle_.empty()) {
    lock.unlock();
    return FileHandle(VSIFOpenL(name_.c_str(), "rb"));
  }
  FileHandle handle = std::move(idle_.back());
  idle_.pop_back();
  return handle;
}

void VirtualFile::give_back(FileHandle handle) {
  const std::lock_guard lock(mutex_);
  if (handle) idle_.push_back(std::move(handle));
}

}  // namespace jp2cuda::gdal
