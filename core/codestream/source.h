// What stands behind a public Image: its boxes, its indexed codestream, and the channels that they make.
#pragma once

#include "core/codestream/codestream.h"
#include "core/codestream/container.h"

namespace jp2cuda {

struct Image::Source {
  Source(Bytes bytes, std::shared_ptr<const void> bytes_owner);

  // The selection's pixels on the reference grid, with its levels dropped. Throws if there are none, or too
  // many.
  Area selected_area(const Selection& selection) const;
  Extent extent(const Area& selected) const;
  u64 sample_count(const Area& selected) const;  // over all components

  std::shared_ptr<const void> owner;
  Header header;
  Container container;
  Codestream codestream;
  std::vector<ChannelSource> channels;  // one for each of the header's
};

}  // namespace jp2cuda
