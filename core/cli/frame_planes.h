// The host memory that a frame, or a strip of one, is decoded into.
#pragma once

#include "core/cli/options/options.h"
#include "jp2cuda/frame.h"

namespace jp2cuda::cli {

// Pictures of up to about this size are decoded in batches.
constexpr std::size_t kMaxSmallPictureBytes = 2 << 20;

FramePlan plan_frame(const media::CodedFrame& frame, const Selection& selection);

// Throws if the frame is over a limit, with so many bytes of output at once, or if it lacks tiles and is not
// to be salvaged.
void check_before_decoding(const FramePlan& plan, std::uint64_t bytes, const Options& options);

class FramePlanes {
 public:
  FramePlanes(FramePlan plan, const Layout& layout, ColorTransform transform);

  const FramePlan& plan() const { return plan_; }
  const Extent& extent() const { return extent_; }
  const Layout& layout() const { return destination_.layout; }
  std::size_t size() const { return size_; }  // in bytes

  std::uint32_t depth_limit(const Decoder& decoder) const;

  // Takes the memory. A refusal comes back from receive(), in its turn. Once that decoder is done with the
  // frame, it may be submitted to another.
  void submit(Decoder& decoder, bool may_pin, bool time_stages);

  // Waits for the frame's requests, and joins their outcomes.
  Frame receive(Decoder& decoder) const;

  // The planes, end to end and with no padding.
  Bytes bytes() const { return {memory_.get(), size_}; }
  const u8* plane(std::size_t index) const { return static_cast<const u8*>(destination_.planes[index].data); }

 private:
  FramePlan plan_;
  ColorTransform transform_;
  Extent extent_;
  std::vector<PlaneSize> sizes_;
  std::size_t size_ = 0;
  std::shared_ptr<std::uint8_t> memory_;
  Destination destination_;
  std::uint32_t submitted_ = 0;
  Status refusal_;
};

}  // namespace jp2cuda::cli
