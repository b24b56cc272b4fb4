#include "core/cli/frame_planes.h"

#include "core/cli/errors.h"

namespace jp2cuda::cli {

std::uint64_t max_picture_bytes() { return host_memory() / 2; }

void check_before_decoding(const CodedFrame& frame, Size size, std::uint64_t bytes, const Options& options) {
  check(check_output_size(size, 0, options.max_pixels));
  if (const Status status = check_output_size(size, bytes, 0); !status.ok()) {
    throw std::runtime_error(status.message + ". Use --region or --reduce, or write TIFF");
  }
  if (options.salvage) return;
  for (const Image& field : frame.fields) {
    const Status status = field.check_tiles(frame.of_field(options.selection));
    if (status.code == Code::damaged) fail_on_damage(status.message);
    check(status);
  }
}

FramePlanes::FramePlanes(const CodedFrame& frame, const Options& options, const Layout& layout)
    : FramePlanes(frame, options.selection, layout, options.stats) {
  check_before_decoding(frame, extent_.picture, bytes_, options);
}

FramePlanes::FramePlanes(const CodedFrame& frame, const Selection& selection, const Layout& layout,
                         bool time_stages)
    : fields_(frame.fields),
      selection_(frame.of_field(selection)),
      time_stages_(time_stages),
      layout_(layout),
      extent_(value_of(frame.image().extent(selection_))),
      sizes_(value_of(plane_sizes(extent_, layout))) {
  extent_.picture.height *= frame.field_count();
  for (Size& channel : extent_.channels) channel.height *= frame.field_count();
  for (const PlaneSize& size : sizes_) bytes_ += size.row_bytes * size.rows * frame.field_count();
}

void FramePlanes::allocate(std::shared_ptr<std::uint8_t> pinned) {
  kind_ = pinned ? Memory::pinned : Memory::host;
  memory_ = pinned ? std::move(pinned)
                   : std::shared_ptr<std::uint8_t>(new (std::nothrow) std::uint8_t[bytes_],
                                                   std::default_delete<std::uint8_t[]>());
  if (!memory_) {
    throw std::runtime_error("out of host memory: the picture takes " + std::to_string(bytes_ >> 20) +
                             " MB. Use --region or --reduce");
  }
  std::uint8_t* next = memory_.get();
  for (const PlaneSize& size : sizes_) {
    planes_.push_back(next);
    next += size.row_bytes * size.rows * fields_.size();
  }
}

Request FramePlanes::request(std::uint32_t field) const {
  Request request{fields_[field], selection_, {layout_, kind_}, 0, time_stages_};
  for (std::size_t i = 0; i < planes_.size(); ++i) {
    request.destination.planes.push_back({planes_[i] + field * row_bytes(i), fields_.size() * row_bytes(i)});
  }
  return request;
}

void FramePlanes::submit(Decoder& decoder, const ColorTransform& transform) {
  while (submitted_ < fields_.size() && refusal_.ok()) {
    refusal_ = decoder.submit(request(submitted_), transform);
    submitted_ += refusal_.ok();
  }
}

Frame FramePlanes::receive(Decoder& decoder) const {
  Frame whole{.status = refusal_};
  for (std::uint32_t i = 0; i < submitted_; ++i) {
    const Frame field = decoder.receive().value();
    if (whole.status.ok() || (whole.has_pixels() && !field.has_pixels())) whole = field;
  }
  return whole;
}

const std::uint8_t* FramePlanes::row(std::size_t plane, std::size_t y) const {
  return planes_[plane] + y * row_bytes(plane);
}

FramesInFlight::~FramesInFlight() {
  decoder_.cancel();
  while (decoder_.receive()) {
  }
}

void FramesInFlight::submit(FramePlanes planes, const ColorTransform& transform) {
  planes.allocate(value_of(decoder_.allocate_host(planes.bytes())));
  frames_.emplace_back(std::move(planes)).submit(decoder_, transform);
}

std::pair<FramePlanes, Frame> FramesInFlight::receive() {
  Frame outcome = frames_.front().receive(decoder_);
  std::pair received(std::move(frames_.front()), std::move(outcome));
  frames_.pop_front();
  return received;
}

}  // namespace jp2cuda::cli
