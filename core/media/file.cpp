#include "core/media/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace jp2cuda::media {

// Without O_NONBLOCK, opening a FIFO would wait for a writer.
File::File(const std::filesystem::path& path)
    : descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail(Code::bad_request, std::generic_category().message(errno));
  struct stat status = {};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    ::close(descriptor_);
    fail(Code::bad_request, "not a plain file");
  }
  size_ = status.st_size;
}

File::~File() { ::close(descriptor_); }

void File::read(u64 offset, std::span<u8> out) const {
  while (!out.empty()) {
    const ssize_t count = pread(descriptor_, out.data(), out.size(), off_t(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) {
      fail(Code::invalid, "byte ", offset, " cannot be read: ", std::generic_category().message(errno));
    }
    if (count == 0) fail(Code::truncated, "the file ends before byte ", offset);
    offset += count;
    out = out.subspan(count);
  }
}

std::vector<u8> File::read_up_to(u64 offset, u64 count) const {
  std::vector<u8> bytes(std::min(count, size_ - std::min(offset, size_)));
  read(offset, bytes);
  return bytes;
}

}  // namespace jp2cuda::media
