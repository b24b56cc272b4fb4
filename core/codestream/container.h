// The boxes around a codestream (T.800 Annex I).
#pragma once

#include <vector>

#include "jp2cuda/image.h"
#include "kernels/types.h"

namespace jp2cuda {

struct PaletteColumn {
  Channel format;
  std::vector<i32> entries;
};

// Where a channel's samples come from.
struct ChannelSource {
  u32 component;
  std::optional<u32> column;  // of the palette
};

struct ChannelDefinition {
  u32 channel;
  u32 type;
  u32 association;
};

struct Container {
  Bytes codestream;
  std::vector<PaletteColumn> palette;
  std::vector<ChannelSource> mapping;  // empty: each component is a channel
  std::vector<ChannelDefinition> definitions;

  // Finds the first codestream, and puts what the boxes say about colour and metadata in the header.
  static Container parse(Bytes file, Header& header);
};

}  // namespace jp2cuda
