// The boxes that make channels of components: Palette, Component Mapping and Channel Definition (T.800
// I.5.3.4 to I.5.3.6).
#pragma once

#include <string>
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
  static constexpr u32 kColor = 0, kPremultipliedOpacity = 2;

  u32 channel;      // Cn
  u32 type;         // Typ
  u32 association;  // Asoc: which colour it is, counted from 1
};

struct ChannelBoxes {
  // Each takes the body of its box.
  void read_palette(Bytes pclr, std::vector<std::string>& warnings);
  void read_mapping(Bytes cmap);
  void read_definitions(Bytes cdef);

  // The picture's channels, colours first. Their formats go in `formats`.
  std::vector<ChannelSource> make_channels(const std::vector<Channel>& components,
                                           std::vector<Channel>& formats,
                                           std::vector<std::string>& warnings) const;

  bool has_premultiplied_opacity() const;

  std::vector<PaletteColumn> palette;
  std::vector<ChannelSource> mapping;  // empty if the file has none
  std::vector<ChannelDefinition> definitions;
};

}  // namespace jp2cuda
