// The source pad's caps.
#pragma once

#include "gst/negotiation/format_ranking.h"
#include "gst/negotiation/output_color.h"

namespace jp2cuda::gst {

struct OutputCaps {
  Owned<GstCaps> caps;
  GstVideoInfo info;
  OutputColor color;
  bool cuda;
  std::vector<std::string> warnings;  // of what is left out, or shown unconverted
};

Owned<GstCaps> source_template_caps(bool with_cuda);

// The best format that `downstream`, its unfiltered caps, takes with the picture's natural transfer and
// primaries, or else with others. Code::limit if the frame is too large to be video.
Result<OutputCaps> choose_output(const Content& content, GstCaps* downstream, bool has_cuda,
                                 const ConversionCheck& check);

}  // namespace jp2cuda::gst
