#include "core/media/pictures/whole_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "jp2cuda/decoder.h"
#include "jp2cuda/framer.h"

namespace jp2cuda::media {
namespace {

[[noreturn]] void fail_to_read() { fail(Code::read_failed, std::generic_category().message(errno)); }

std::size_t size_if_regular(std::FILE* file) {
  struct stat status {};
  if (fstat(fileno(file), &status) != 0) fail_to_read();
  return S_ISREG(status.st_mode) ? status.st_size : 0;
}

u64 max_input_bytes() { return host_memory() / 2; }

}  // namespace

void check_input_size(u64 bytes) {
  if (bytes <= max_input_bytes()) return;
  fail(Code::limit, "the input takes over half of this host's memory, ", max_input_bytes() >> 20, " MB");
}

WholeFile::WholeFile(const std::filesystem::path& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
      path == "-" ? fdopen(dup(STDIN_FILENO), "rb") : std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) fail_to_read();
  const std::size_t expected = size_if_regular(file.get());
  read_all(file.get(), expected);
  if (size_if_regular(file.get()) < expected) {
    fail(Code::truncated, "the file shrank while it was being read");
  }
}

// Unlike a vector, realloc grows a large buffer without holding two copies of it.
void WholeFile::read_all(std::FILE* file, std::size_t expected) {
  constexpr std::size_t kFirstReadBytes = 64 << 10;
  for (std::size_t capacity = expected > 0 ? std::min(expected + 1, kFirstReadBytes) : kFirstReadBytes;;
       capacity = capacity <= expected ? expected + 1 : 2 * capacity) {
    check_input_size(size_ + 1);
    capacity = std::min<u64>(capacity, max_input_bytes());
    u8* const old = memory_.release();
    u8* const grown = static_cast<u8*>(std::realloc(old, capacity));
    memory_.reset(grown ? grown : old);
    if (!grown) fail(Code::out_of_memory, "out of host memory for ", capacity >> 20, " MB of input");
    size_ += std::fread(grown + size_, 1, capacity - size_, file);
    if (std::ferror(file)) fail_to_read();
    if (size_ < capacity ||
        (capacity >= kFirstReadBytes && sniff(bytes()) == FileKind::unknown && !is_nitf(bytes()))) {
      return;
    }
  }
}

Result<std::size_t> WholeFile::read_at(u64 offset, std::span<u8> into) const {
  const Bytes rest = bytes().subspan(std::min<u64>(offset, size_));
  const std::size_t count = std::min(rest.size(), into.size());
  std::copy_n(rest.data(), count, into.data());
  return count;
}

}  // namespace jp2cuda::media
