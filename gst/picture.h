// The input for one output frame.
#pragma once

#include <vector>

#include "gst/input_hints.h"
#include "jp2cuda/jp2cuda.h"

namespace jp2cuda::gst {

struct Picture {
  enum class Kind { frame, fields, stripes };

  Kind kind = Kind::frame;
  std::vector<Image> images;  // fields in the order of time, stripes from the top
  Status status;              // if it is not ok, there are no images
  std::shared_ptr<const InputHints> hints;
};

// A picture passes through the base class on an empty buffer, which has its time and its flags.
void attach_picture(GstBuffer* carrier, std::shared_ptr<const Picture> picture);
std::shared_ptr<const Picture> picture_on(GstBuffer* carrier);

}  // namespace jp2cuda::gst
