#include "core/media/file.h"

#include <algorithm>

namespace jp2cuda::media {

// The library's own message would name the file a second time.
File::File(const std::filesystem::path& path) {
  const auto opened = RangeReader::open_file(path);
  if (std::error_code error; !opened.ok() && !std::filesystem::is_regular_file(path, error)) {
    fail(Code::bad_request, error ? error.message() : "not a plain file");
  }
  if (!opened.ok()) fail(Code::bad_request, opened.status().message);
  source_ = *opened;
}

File File::holding(u64 offset, std::span<const u8> bytes) const {
  File copy = *this;
  copy.held_offset_ = offset;
  copy.held_ = bytes;
  return copy;
}

void File::read(u64 offset, std::span<u8> out) const {
  if (const u64 within = offset - held_offset_;
      within < held_.size() && out.size() <= held_.size() - within) {
    std::ranges::copy(held_.subspan(within, out.size()), out.begin());
    return;
  }
  while (!out.empty()) {
    const std::size_t count = offset < size() ? checked(source_->read_at(offset, out)) : 0;
    if (count == 0) fail(Code::truncated, "the file ends before byte ", offset);
    offset += count;
    out = out.subspan(count);
  }
}

std::span<u8> File::read(const ByteRange& range, const Allocate& allocate) const {
  const std::span<u8> bytes = allocate(range.length);
  read(range.offset, bytes);
  return bytes;
}

std::vector<u8> File::read_up_to(u64 offset, u64 count) const {
  std::vector<u8> bytes(std::min(count, size() - std::min(offset, size())));
  read(offset, bytes);
  return bytes;
}

}  // namespace jp2cuda::media
