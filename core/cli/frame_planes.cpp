#include "core/cli/frame_planes.h"

#include "core/cli/errors.h"

namespace jp2cuda::cli {
namespace {

std::shared_ptr<std::uint8_t> allocate_picture(std::size_t bytes) {
  try {
    return media::allocate_pageable(bytes);
  } catch (const std::bad_alloc&) {
    fail(Code::out_of_memory, "out of host memory: the picture takes ", bytes >> 20,
         " MB. Use --region or --reduce");
  }
}

}  // namespace

FramePlan plan_frame(const media::CodedFrame& frame, const Selection& selection) {
  using enum FramePlan::Parts;
  return checked(FramePlan::of(frame.fields, frame.fields.size() == 2 ? fields : stripes, selection));
}

void check_before_decoding(const FramePlan& plan, std::uint64_t bytes, const Options& options) {
  check(check_output_size(plan.size(), 0, options.max_pixels));
  if (const Status status = check_output_size(plan.size(), bytes, 0); !status.ok()) {
    throw std::runtime_error(status.message + ". Use --region or --reduce, or write TIFF");
  }
  if (options.salvage) return;
  const Status status = plan.check_tiles();
  if (status.code == Code::damaged) fail_on_damage(status.message);
  check(status);
}

FramePlanes::FramePlanes(FramePlan plan, const Layout& layout, ColorTransform transform)
    : plan_(std::move(plan)),
      transform_(std::move(transform)),
      extent_(checked(plan_.extent())),
      sizes_(checked(plane_sizes(extent_, layout))),
      destination_{layout} {
  for (const PlaneSize& size : sizes_) size_ += size.row_bytes * size.rows;
}

std::uint32_t FramePlanes::depth_limit(const Decoder& decoder) const {
  const std::vector<Request> requests = checked(plan_.requests(destination_));
  return std::uint32_t(decoder.depth_limit(requests.front()) / plan_.images().size());
}

// For ordinary memory the decoder would pin as much itself, and then copy it into fresh pages. But small
// pictures are too many for its pool, and a batch of them comes down in one transfer; and a huge one may be
// decoded in slices.
void FramePlanes::submit(Decoder& decoder, bool may_pin, bool time_stages) {
  constexpr std::size_t kMaxPinnedBytes = 256 << 20;
  destination_.planes.clear();
  submitted_ = 0;
  const bool pinned = may_pin && size_ > kMaxSmallPictureBytes && size_ <= kMaxPinnedBytes;
  memory_ = pinned ? checked(decoder.allocate_host(size_)) : allocate_picture(size_);
  destination_.memory = pinned ? Memory::pinned : Memory::host;
  std::uint8_t* next = memory_.get();
  for (const PlaneSize& size : sizes_) {
    destination_.planes.push_back({next, size.row_bytes});
    next += size.row_bytes * size.rows;
  }
  for (Request& request : checked(plan_.requests(destination_))) {
    request.time_stages = time_stages;
    refusal_ = decoder.submit(std::move(request), transform_);
    if (!refusal_.ok()) return;
    ++submitted_;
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

}  // namespace jp2cuda::cli
