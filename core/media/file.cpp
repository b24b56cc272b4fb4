#include "core/media/file.h"

#include <algorithm>

#include "core/media/reader.h"

namespace jp2cuda::media {

// The library's own message would name the file a second time.
File::File(const std::filesystem::path& path) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) {
    fail(Code::bad_request, error ? error.message() : "not a plain file");
  }
  const auto opened = RangeReader::open_file(path);
  if (!opened.ok()) fail(Code::bad_request, opened.status().message);
  source_ = *opened;
}

void File::read(u64 offset, std::span<u8> out) const {
  while (!out.empty()) {
    const std::size_t count = offset < size() ? checked(source_->read_at(offset, out)) : 0;
    if (count == 0) fail(Code::truncated, "the file ends before byte ", offset);
    offset += count;
    out = out.subspan(count);
  }
}

std::vector<u8> File::read_up_to(u64 offset, u64 count) const {
  std::vector<u8> bytes(std::min(count, size() - std::min(offset, size())));
  read(offset, bytes);
  return bytes;
}

}  // namespace jp2cuda::media
