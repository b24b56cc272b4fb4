#include "jp2cuda/framer.h"

#include "core/codestream/image_size.h"
#include "core/image/picture_walk.h"

namespace jp2cuda {

Result<CodestreamSize> read_size(Bytes codestream) noexcept {
  return guarded([&] {
    constexpr std::size_t kBeforeRsiz = 6;  // SOC, SIZ and Lsiz
    if (sniff(codestream) != FileKind::codestream) fail(Code::invalid, "not a JPEG 2000 codestream");
    ImageSize siz = ImageSize::parse(codestream.subspan(std::min(kBeforeRsiz, codestream.size())), false);
    return CodestreamSize{siz.area.size(), siz.capabilities, std::move(siz.components)};
  });
}

class Framer::Walk : public PictureWalk {};

Framer::Framer() : walk_(std::make_unique<Walk>()) {}
Framer::~Framer() = default;

std::optional<Framer::Cut> Framer::next(Bytes pending, bool at_end) noexcept {
  const ByteSource source(pending);
  ByteWindow bytes(source, {0, pending.size()});
  return walk_->next(bytes, at_end);
}

void Framer::reset() noexcept { *walk_ = Walk(); }

}  // namespace jp2cuda
