// The source pad's caps.
#pragma once

#include "gst/format_ranking.h"

namespace jp2cuda::gst {

struct OutputFormat {
  Owned<GstCaps> caps;
  GstVideoInfo info;
  PictureLayout layout;
  bool cuda;
};

Owned<GstCaps> source_template_caps();

// The best format that `downstream`, its unfiltered caps, takes. Code::limit if the frame is too large to be
// video.
Result<OutputFormat> choose_output(const Content& content, GstCaps* downstream, bool has_cuda);

// What the format leaves out of the content; empty if nothing.
std::string describe_loss(const Content& content, const OutputFormat& output);

}  // namespace jp2cuda::gst
