// The partitions of an MXF file. Each has a pack, and then header metadata, index segments and essence, any
// of which may be empty.
#pragma once

#include "core/media/mxf/klv.h"

namespace jp2cuda::media {

// Its 14th byte tells a header (2) from a body (3) and a footer (4).
constexpr Label kHeaderPartitionKey("060e2b34.02050101.0d010201.0102");
constexpr Label kFooterPartitionKey("060e2b34.02050101.0d010201.0104");

struct Partition {
  u64 offset = 0;
  u64 previous = 0;
  u64 footer = 0;
  bool is_footer = false;
  bool has_essence = false;
  u64 stream_offset = 0;  // of its first byte of essence, within all the file's essence

  // Where each part starts in the file, and where the last ends.
  u64 metadata = 0;
  u64 index = 0;
  u64 essence = 0;
  u64 end = 0;
};

// Its `end` is that of the file.
std::optional<Partition> partition_at(const File& file, u64 offset);

// In order, by the random index pack or else backward from the footer. Empty if neither leads to them all, as
// in a file that is cut short.
std::vector<Partition> list_partitions(const File& file, const Partition& header);

}  // namespace jp2cuda::media
