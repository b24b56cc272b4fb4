#include "gst/decoder/reverser.h"

namespace jp2cuda::gst {

void Reverser::push(StampedPicture next) {
  bytes_ += next.picture->byte_count();
  run_.push_back(std::move(next));
  const std::uint64_t max_bytes = max_memory_ > 0 ? max_memory_ : host_memory() / 4;
  while (bytes_ > max_bytes && refused_ + 1 < run_.size()) {
    std::shared_ptr<const CodedPicture>& picture = run_[refused_++].picture;
    bytes_ -= picture->byte_count();
    const std::string limit = max_memory_ > 0 ? "max-memory is " : "a quarter of the host's memory is ";
    const Status why{Code::limit, "upstream sends more at once than can be held for reverse play: " + limit +
                                      std::to_string(max_bytes)};
    picture = std::make_shared<const CodedPicture>(
        CodedPicture{CodedPicture::Kind::frame, {}, why, picture->hints});
  }
}

std::optional<StampedPicture> Reverser::pop() {
  if (run_.empty()) return std::nullopt;
  StampedPicture last = std::move(run_.back());
  run_.pop_back();
  bytes_ -= last.picture->byte_count();
  refused_ = std::min(refused_, run_.size());
  return last;
}

}  // namespace jp2cuda::gst
