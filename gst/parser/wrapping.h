// A codestream in each of the three forms that GStreamer knows, without copying it.
#pragma once

#include "gst/input/picture.h"

namespace jp2cuda::gst {

enum class Wrapping { bare, box, file };  // image/x-jpc, image/x-j2c and image/jp2

// A picture's codestream and what its SIZ marker says (T.800 A.5.1). That is all that a parser needs, so it
// can pass on a picture that the library refuses, for a muxer or another decoder.
struct Codestream {
  static std::optional<Codestream> in(const Coded& coded);

  Bytes bytes;
  Size size;
  std::uint32_t profile = 0;
  std::vector<Channel> components;
};

// Appends it to an empty buffer. A file keeps its own boxes; one that is made here says `space`.
void wrap(const Coded& coded, const Codestream& codestream, Wrapping wrapping, ColorSpace space,
          GstBuffer* buffer);

}  // namespace jp2cuda::gst
