// Which output formats suit a frame best.
#pragma once

#include "gst/negotiation/frame_layout.h"

namespace jp2cuda::gst {

struct Candidate {
  PixelFormat format;
  bool cuda;
};

// Whether the running GStreamer has the format, in that kind of memory.
bool exists(const Candidate& candidate);

// Every candidate that exists, the best first: the most bits kept, then CUDA memory, then the least
// conversion.
std::vector<Candidate> rank_formats(const Content& content, bool with_cuda);

// The deepest of the colours.
std::uint32_t color_depth(const Content& content);

}  // namespace jp2cuda::gst
