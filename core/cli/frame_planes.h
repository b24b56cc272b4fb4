// The host memory that a frame is decoded into. Two fields take every other row.
#pragma once

#include <deque>

#include "core/cli/frame.h"
#include "core/cli/options.h"

namespace jp2cuda::cli {

// The most memory that the inputs, or the decoded pictures, may take.
std::uint64_t max_picture_bytes();

// Throws if the frame is over a limit, with an output of this size and so many bytes at once, or if it lacks
// tiles and is not to be salvaged.
void check_before_decoding(const CodedFrame& frame, Size size, std::uint64_t bytes, const Options& options);

class FramePlanes {
 public:
  // All that the options select, after check_before_decoding().
  FramePlanes(const CodedFrame& frame, const Options& options, const Layout& layout);

  FramePlanes(const CodedFrame& frame, const Selection& selection, const Layout& layout, bool time_stages);

  const Extent& extent() const { return extent_; }  // of the whole frame
  const Layout& layout() const { return layout_; }
  std::size_t bytes() const { return bytes_; }

  // Until then a request has no planes. It takes bytes() of memory, or else allocates them.
  void allocate(std::shared_ptr<std::uint8_t> pinned = nullptr);

  Request request(std::uint32_t field) const;

  // Waits for the frame's requests, and joins their outcomes.
  Frame receive(Decoder& decoder) const;

  // A refusal comes back from receive(), in its turn.
  void submit(Decoder& decoder, const ColorTransform& transform);

  std::size_t plane_count() const { return sizes_.size(); }
  const std::uint8_t* row(std::size_t plane, std::size_t y) const;
  std::size_t row_bytes(std::size_t plane) const { return sizes_[plane].row_bytes; }

 private:
  std::vector<Image> fields_;
  Selection selection_;
  bool time_stages_;
  Layout layout_;
  Extent extent_;
  std::vector<PlaneSize> sizes_;  // of one field
  std::size_t bytes_ = 0;
  std::shared_ptr<std::uint8_t> memory_;
  Memory kind_ = Memory::host;
  std::vector<std::uint8_t*> planes_;
  std::uint32_t submitted_ = 0;
  Status refusal_;
};

// The frames of one output that are in a decoder, in pinned memory. Those that are left are cancelled.
class FramesInFlight {
 public:
  explicit FramesInFlight(Decoder& decoder) : decoder_(decoder) {}
  FramesInFlight(const FramesInFlight&) = delete;
  FramesInFlight& operator=(const FramesInFlight&) = delete;
  ~FramesInFlight();

  void submit(FramePlanes planes, const ColorTransform& transform);
  std::pair<FramePlanes, Frame> receive();  // the oldest

  std::size_t size() const { return frames_.size(); }

 private:
  Decoder& decoder_;
  std::deque<FramePlanes> frames_;
};

}  // namespace jp2cuda::cli
