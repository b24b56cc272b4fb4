// What the boxes around a codestream say about its picture (T.800 Annex I).
#pragma once

#include "core/boxes/channel_boxes.h"
#include "core/boxes/color_box.h"
#include "core/boxes/file_layout.h"

namespace jp2cuda {

struct Container : ChannelBoxes {
  // Puts colour and metadata in the header. `components` is the codestream's number of them.
  static Container read(const ByteSource& source, const FileLayout& layout, std::size_t components,
                        Header& header, std::vector<std::string>& warnings);

  bool is_file = false;  // and not a codestream, bare or in a jp2c box alone
  ColorBoxes color;

  // The bodies that came from a reader. The header's spans point into them.
  std::vector<std::shared_ptr<const void>> fetched;
};

}  // namespace jp2cuda
