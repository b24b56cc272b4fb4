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

std::uint64_t memory_limit(const Options& options) {
  return options.config.max_memory > 0 ? options.config.max_memory : host_memory() / 2;
}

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

void FramePlanes::submit(Decoder& decoder, Memory memory, bool time_stages) {
  memory_ = memory == Memory::pinned ? checked(decoder.allocate_host(size_)) : allocate_picture(size_);
  destination_.memory = memory;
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

const std::uint8_t* FramePlanes::row(std::size_t plane, std::size_t y) const {
  const auto& [data, pitch] = destination_.planes[plane];
  return static_cast<const std::uint8_t*>(data) + y * pitch;
}

}  // namespace jp2cuda::cli
