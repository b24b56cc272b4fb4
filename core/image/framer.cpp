#include "jp2cuda/framer.h"

#include "core/image/picture_walk.h"

namespace jp2cuda {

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
