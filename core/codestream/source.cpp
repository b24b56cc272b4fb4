#include "core/codestream/source.h"

#include "core/codestream/appearance.h"
#include "core/codestream/limits.h"
#include "kernels/block_jobs.h"

namespace jp2cuda {
namespace {

struct RankedChannel {
  ChannelSource source;
  Channel format;
  u32 rank;
};

constexpr u32 kUnranked = 0xFFFF;

// The channels in the order of the component mapping. A palette without one takes component 0.
std::vector<RankedChannel> map_channels(const Container& container, const ImageSize& size) {
  std::vector<ChannelSource> mapping = container.mapping;
  if (mapping.empty()) {
    for (u32 column = 0; column < container.palette.size(); ++column) mapping.push_back({0, column});
    for (u32 c = container.palette.empty() ? 0 : 1; c < size.components.size(); ++c) {
      mapping.push_back({c, std::nullopt});
    }
  }
  std::vector<RankedChannel> channels;
  for (const ChannelSource& source : mapping) {
    if (source.component >= size.components.size()) {
      fail(Code::invalid, "the cmap box: there is no component ", source.component);
    }
    Channel format = size.components[source.component];
    if (source.column) {
      if (*source.column >= container.palette.size()) {
        fail(Code::invalid, "the cmap box: there is no palette column ", *source.column);
      }
      format.depth = container.palette[*source.column].format.depth;
      format.is_signed = container.palette[*source.column].format.is_signed;
    }
    channels.push_back({source, format, kUnranked});
  }
  return channels;
}

// Puts the colours first, in their own order, and leaves the rest as they stand.
void apply_definitions(const std::vector<ChannelDefinition>& definitions,
                       std::vector<RankedChannel>& channels) {
  enum Type { kColor, kOpacity, kPremultipliedOpacity };
  for (const ChannelDefinition& definition : definitions) {
    if (definition.channel >= channels.size()) {
      fail(Code::invalid, "the cdef box: there is no channel ", definition.channel);
    }
    RankedChannel& channel = channels[definition.channel];
    channel.format.role = definition.type == kColor                  ? Channel::Role::color
                          : definition.type <= kPremultipliedOpacity ? Channel::Role::alpha
                                                                     : Channel::Role::other;
    if (definition.type == kColor) channel.rank = std::min(definition.association, kUnranked - 1);
  }
  std::stable_sort(channels.begin(), channels.end(),
                   [](const auto& a, const auto& b) { return a.rank < b.rank; });
}

void describe_coding(const Codestream& codestream, Header& header) {
  const ImageSize& size = codestream.size();
  const HeaderParameters no_overrides;
  const TileParameters parameters(codestream.parameters(), no_overrides);
  header.size = size.area.size();
  header.origin_x = size.area.x0;
  header.origin_y = size.area.y0;
  header.tile_size = size.tile_size;
  header.tiles = size.tiles;
  header.profile = size.capabilities;
  header.layers = parameters.coding().layers;
  header.reversible = parameters.coding(0).reversible;
  header.levels = kMostLevels;
  const u8 coder_bits = kernels::style::kHt | kernels::style::kMixed;
  const u8 first = parameters.block_style(0) & coder_bits;
  header.coder = first == 0                     ? Header::Coder::classic
                 : first == kernels::style::kHt ? Header::Coder::ht
                                                : Header::Coder::mixed;
  for (u32 c = 0; c < size.components.size(); ++c) {
    header.levels = std::min<u32>(header.levels, parameters.coding(c).levels);
    if ((parameters.block_style(c) & coder_bits) != first) header.coder = Header::Coder::mixed;
  }
}

}  // namespace

Image::Source::Source(Bytes bytes, std::shared_ptr<const void> bytes_owner)
    : owner(std::move(bytes_owner)),
      container(Container::parse(bytes, header)),
      codestream(container.codestream, bytes) {
  std::vector<RankedChannel> ranked = map_channels(container, codestream.size());
  apply_definitions(container.definitions, ranked);
  for (const RankedChannel& channel : ranked) {
    channels.push_back(channel.source);
    header.channels.push_back(channel.format);
  }
  describe_coding(codestream, header);
  header.color_space = stated_color_space(header, codestream.parameters().coding->color_transform);
}

Area Image::Source::selected_area(const Selection& selection) const {
  if (selection.reduce > header.levels) {
    fail(Code::bad_request, "cannot drop ", selection.reduce, " resolution levels: the picture has ",
         header.levels);
  }
  Area area = codestream.size().area;
  if (const auto& region = selection.region) {
    const i64 x = i64(area.x0) + region->x;
    const i64 y = i64(area.y0) + region->y;
    area = Area::within(area, x, y, x + region->width, y + region->height);
    if (area.empty()) {
      fail(Code::bad_request, "the region holds none of the picture's ", header.size.width, "x",
           header.size.height, " pixels");
    }
  }
  area = area.reduced(selection.reduce);
  if (area.empty()) {
    fail(Code::bad_request, "no pixel is left when ", selection.reduce, " resolution levels are dropped");
  }
  check_limit(area.count(), limits::kSamples / header.channels.size(),
              "pixels in one frame; decode a region or drop resolution levels");
  return area;
}

Extent Image::Source::extent(const Area& selected) const {
  Extent extent{selected.size(), {}};
  for (const Channel& channel : header.channels) {
    extent.channels.push_back(selected.sampled(channel.step_x, channel.step_y).size());
  }
  return extent;
}

u64 Image::Source::sample_count(const Area& selected) const {
  u64 samples = 0;
  for (const Channel& component : codestream.size().components) {
    samples += selected.sampled(component.step_x, component.step_y).count();
  }
  return samples;
}

Result<Image> Image::open(Bytes bytes, std::shared_ptr<const void> owner) noexcept {
  return guarded([&] { return Image(std::make_shared<const Source>(bytes, std::move(owner))); });
}

const Header& Image::header() const noexcept { return source_->header; }

Result<Extent> Image::extent(const Selection& selection) const noexcept {
  return guarded([&] { return source_->extent(source_->selected_area(selection)); });
}

Result<Appearance> Image::appearance(const ColorOptions& options) const noexcept {
  return guarded([&] { return choose_appearance(source_->header, options); });
}

}  // namespace jp2cuda
