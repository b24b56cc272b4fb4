// The JPEG 2000 image segments of a NITF or NSIF file (MIL-STD-2500C, and 2500A for version 2.0).
#pragma once

#include <string>

#include "core/io/byte_source.h"

namespace jp2cuda {

bool is_nitf(const ByteSource& source);

struct NitfImages {
  struct Segment {
    ByteRange data;  // a codestream or a JP2 file
    bool is_ycbcr;
    bool has_lookup_table;
  };

  // Throws if it has none, or its headers make no sense.
  static NitfImages read(const ByteSource& source);

  // Adds what the segment says of the picture that lies at this offset.
  void describe(u64 offset, Header& header, std::vector<std::string>& warnings) const;

  std::vector<Segment> segments;
  u32 others = 0;  // that are coded in another way
};

}  // namespace jp2cuda
