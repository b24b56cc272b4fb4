#include "core/boxes/channel_boxes.h"

#include <bitset>
#include <numeric>

#include "core/base/limits.h"
#include "core/codestream/image_size.h"
#include "core/io/byte_reader.h"

namespace jp2cuda {
namespace {

u32 bytes_of(const Channel& format) { return ceil_div(format.depth, 8); }

// The low bits of a stored entry, as a value of this format.
i32 entry_value(u32 stored, u32 depth, bool is_signed) {
  const u32 spare = 32 - depth;
  return is_signed ? i32(stored << spare) >> spare : i32(stored << spare >> spare);
}

// Whether an entry has bits above its column's depth, other than copies of a sign bit.
bool exceeds_depth(const PaletteColumn& column) {
  const Channel& format = column.format;
  return std::any_of(column.entries.begin(), column.entries.end(), [&](u32 stored) {
    return u64(stored) >> format.depth != 0 &&
           entry_value(stored, format.depth, format.is_signed) !=
               entry_value(stored, 8 * bytes_of(format), format.is_signed);
  });
}

// PDF writers state the depth of the index in place of the entries'. The entries then fill their bytes, and
// so do those of the other columns with that depth, even if they happen to be small.
void correct_depths(std::vector<PaletteColumn>& palette, std::vector<std::string>& warnings) {
  std::bitset<limits::kDepth + 1> understated;
  for (const PaletteColumn& column : palette) {
    if (exceeds_depth(column)) understated.set(column.format.depth);
  }
  if (understated.none()) return;
  warnings.emplace_back(
      "the palette's entries exceed their stated depth: they are taken to fill their bytes");
  for (PaletteColumn& column : palette) {
    if (!understated[column.format.depth]) continue;
    column.format.depth = parse_depth(u8(8 * bytes_of(column.format) - 1)).depth;
  }
}

// With no cmap box, a palette takes component 0 and every other component is a channel.
std::vector<ChannelSource> default_mapping(std::size_t columns, std::size_t components) {
  std::vector<ChannelSource> mapping;
  mapping.reserve(columns + components);
  for (u32 column = 0; column < columns; ++column) mapping.push_back({0, column});
  for (u32 c = columns > 0 ? 1 : 0; c < components; ++c) mapping.push_back({c, std::nullopt});
  return mapping;
}

// For a single component and a palette. Some writers set only the first entry, and leave junk or zeros in the
// rest: those name what does not exist, or leave columns unused.
bool is_unfinished(const std::vector<ChannelSource>& mapping, std::size_t columns) {
  std::bitset<256> used;
  for (const ChannelSource& source : mapping) {
    if (source.component != 0 || source.column.value_or(0) >= columns) return true;
    if (source.column) used.set(*source.column);
  }
  return used.any() && used.count() < columns && mapping.size() <= columns;
}

Channel format_of(const ChannelSource& source, const std::vector<Channel>& components,
                  const std::vector<PaletteColumn>& palette) {
  if (source.component >= components.size()) {
    fail(Code::invalid, "the cmap box: there is no component ", source.component);
  }
  Channel format = components[source.component];
  if (!source.column) return format;
  if (*source.column >= palette.size()) {
    fail(Code::invalid, "the cmap box: there is no palette column ", *source.column);
  }
  format.depth = palette[*source.column].format.depth;
  format.is_signed = palette[*source.column].format.is_signed;
  return format;
}

template <class T>
void permute(std::vector<T>& values, const std::vector<u32>& order) {
  const std::vector<T> before = values;
  std::transform(order.begin(), order.end(), values.begin(), [&](u32 from) { return before[from]; });
}

// Sets the channels' roles. Puts the colours first, in their own order, and leaves the rest as they stand.
void apply_definitions(const std::vector<ChannelDefinition>& definitions, std::vector<ChannelSource>& sources,
                       std::vector<Channel>& formats) {
  constexpr u32 kNoColor = 0x10000;
  std::vector<u32> colors(formats.size(), kNoColor);
  for (const ChannelDefinition& definition : definitions) {
    if (definition.channel >= formats.size()) {
      fail(Code::invalid, "the cdef box: there is no channel ", definition.channel);
    }
    const bool color = definition.type == ChannelDefinition::kColor;
    const bool opacity = !color && definition.type <= ChannelDefinition::kPremultipliedOpacity;
    formats[definition.channel].role = color     ? Channel::Role::color
                                       : opacity ? Channel::Role::alpha
                                                 : Channel::Role::other;
    if (color) colors[definition.channel] = definition.association;
  }
  std::vector<u32> order(formats.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](u32 a, u32 b) { return colors[a] < colors[b]; });
  permute(sources, order);
  permute(formats, order);
}

}  // namespace

void ChannelBoxes::read_palette(Bytes pclr, std::vector<std::string>& warnings) {
  ByteReader in(pclr, "the pclr box");
  const u32 entries = in.word16();
  palette.resize(in.byte());
  in.require(entries > 0 && !palette.empty(), "it is empty");
  for (PaletteColumn& column : palette) column.format = parse_depth(in.byte());
  for (u32 i = 0; i < entries; ++i) {
    for (PaletteColumn& column : palette) column.entries.push_back(i32(in.number(bytes_of(column.format))));
  }
  correct_depths(palette, warnings);
  for (auto& [format, values] : palette) {
    for (i32& value : values) value = entry_value(value, format.depth, format.is_signed);
  }
}

void ChannelBoxes::read_mapping(Bytes cmap) {
  ByteReader in(cmap, "the cmap box");
  check_limit(in.left() / 4, limits::kComponents, "channels");
  while (in.left() > 0) {
    const u32 component = in.word16();
    const bool through_palette = in.byte() != 0;
    const u32 column = in.byte();
    mapping.push_back({component, through_palette ? std::optional(column) : std::nullopt});
  }
}

void ChannelBoxes::read_definitions(Bytes cdef) {
  ByteReader in(cdef, "the cdef box");
  for (u32 count = in.word16(); count > 0; --count) {
    definitions.push_back({in.word16(), in.word16(), in.word16()});
  }
}

bool ChannelBoxes::has_premultiplied_opacity() const {
  return std::ranges::count(definitions, ChannelDefinition::kPremultipliedOpacity, &ChannelDefinition::type) >
         0;
}

std::vector<ChannelSource> ChannelBoxes::make_channels(const std::vector<Channel>& components,
                                                       std::vector<Channel>& formats,
                                                       std::vector<std::string>& warnings) const {
  const bool unfinished =
      components.size() == 1 && !palette.empty() && is_unfinished(mapping, palette.size());
  if (unfinished) {
    warnings.emplace_back("the cmap box does not fit the palette: its columns are taken in order");
  }
  std::vector<ChannelSource> sources =
      mapping.empty() || unfinished ? default_mapping(palette.size(), components.size()) : mapping;
  formats.reserve(sources.size());
  for (const ChannelSource& source : sources) formats.push_back(format_of(source, components, palette));
  if (!definitions.empty()) apply_definitions(definitions, sources, formats);
  return sources;
}

}  // namespace jp2cuda
