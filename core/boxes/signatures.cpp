#include "core/boxes/signatures.h"

#include <cstring>

namespace jp2cuda {

FileKind sniff(Bytes bytes) noexcept {
  if (starts_codestream(bytes, 0)) return FileKind::codestream;
  if (bytes.size() >= sizeof(kJp2Signature) &&
      std::memcmp(bytes.data(), kJp2Signature, sizeof(kJp2Signature)) == 0) {
    return FileKind::jp2;
  }
  const auto box = BoxHeader::read(bytes);
  const bool boxed = box && box->holds_codestream() && starts_codestream(bytes, box->header_bytes);
  return boxed ? FileKind::codestream_box : FileKind::unknown;
}

u64 find_picture(ByteWindow& bytes, u64 from, u64 to) {
  while (from < to &&
         sniff(bytes.peek(from, kMaxSignatureBytes, ByteWindow::kSearchReadAhead)) == FileKind::unknown) {
    ++from;
  }
  return from;
}

u64 find_jp2_signature(ByteWindow& bytes, u64 from, u64 to) {
  constexpr std::size_t kOverlap = sizeof(kJp2Signature) - 1;
  while (from < to) {
    const Bytes ahead = bytes.peek(from, sizeof(kJp2Signature), ByteWindow::kSearchReadAhead);
    const std::size_t count = std::min<u64>(ahead.size(), to - from + kOverlap);
    if (count <= kOverlap) return to;
    if (const void* found = memmem(ahead.data(), count, kJp2Signature, sizeof(kJp2Signature))) {
      return from + (static_cast<const u8*>(found) - ahead.data());
    }
    from += count - kOverlap;
  }
  return from;
}

u64 find_codestream(ByteWindow& bytes, u64 from, u64 to) {
  while (from < to && (from = find_delimiter(bytes, from, to)) < to && !starts_codestream(bytes, from)) {
    ++from;
  }
  return from;
}

u64 picture_start(ByteWindow& bytes, u64 from, u64 codestream) {
  for (const u64 header_bytes : {8, 16}) {
    if (codestream < from + header_bytes) break;
    const u64 box = codestream - header_bytes;
    if (kind_at(bytes, box) == FileKind::codestream_box) return find_jp2_signature(bytes, from, box);
  }
  return codestream;
}

}  // namespace jp2cuda
