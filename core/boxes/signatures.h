// Searching for the start of a picture: a JP2 signature, a codestream box, or SOC and SIZ.
#pragma once

#include "core/boxes/box_header.h"
#include "core/codestream/markers.h"
#include "jp2cuda/framer.h"

namespace jp2cuda {

// Enough to recognise any start.
constexpr std::size_t kMaxSignatureBytes = BoxHeader::kMaxBytes + kCodestreamSignatureBytes;

inline FileKind kind_at(ByteWindow& bytes, u64 at) { return sniff(bytes.peek(at, kMaxSignatureBytes)); }

// Each gives the first that starts from `from` up to `to`; failing that, the greater of the two.
u64 find_picture(ByteWindow& bytes, u64 from, u64 to);
u64 find_jp2_signature(ByteWindow& bytes, u64 from, u64 to);
u64 find_codestream(ByteWindow& bytes, u64 from, u64 to);

// Where the picture begins whose codestream starts at `codestream`: at its JP2 signature or its box, if it
// has one from `from` on.
u64 picture_start(ByteWindow& bytes, u64 from, u64 codestream);

}  // namespace jp2cuda
