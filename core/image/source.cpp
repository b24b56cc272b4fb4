#include "core/image/source.h"

#include "core/base/limits.h"
#include "kernels/block_jobs.h"

namespace jp2cuda {
namespace {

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
  header.has_own_wavelet = parameters.coding(0).wavelet > 1;
  header.levels = kMaxLevels;
  const u8 coder_bits = kernels::style::kHt | kernels::style::kMixed;
  const u8 first = parameters.block_style(0) & coder_bits;
  header.coder = first == 0                     ? Header::Coder::classic
                 : first == kernels::style::kHt ? Header::Coder::ht
                                                : Header::Coder::mixed;
  for (u32 c = 0; c < size.components.size(); ++c) {
    const ComponentCoding& coding = parameters.coding(c);
    u32 levels = 0;  // that keep the picture's shape
    while (levels < coding.levels && parameters.split(coding, levels + 1) == Split::both) ++levels;
    header.levels = std::min(header.levels, levels);
    if ((parameters.block_style(c) & coder_bits) != first) header.coder = Header::Coder::mixed;
  }
}

}  // namespace

Image::Source::Source(const ByteSource& source, const FileLayout& layout, const FileMetadata* metadata)
    : codestream(source, layout.require_codestream()),
      container(
          Container::read(source, layout, codestream.size().components.size(), header, warnings, metadata)),
      channels(container.make_channels(codestream.size().components, header.channels, warnings)),
      has_indices(
          std::ranges::any_of(channels, [](const ChannelSource& each) { return each.column.has_value(); })),
      ihdr(ImageHeaderCheck::run(source, layout, codestream.size(), warnings)) {
  describe_coding(codestream, header);
  header.color_space = stated_color_space(header, codestream.parameters().coding->color_transform);
}

Area Image::Source::region_area(const Selection& selection) const {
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
  return area;
}

Area Image::Source::selected_area(const Selection& selection) const {
  if (selection.reduce > header.levels) {
    fail(Code::bad_request, "cannot drop ", selection.reduce, " resolution levels: the picture has ",
         header.levels);
  }
  Area area = region_area(selection);
  check_limit(area.reduced(levels_dropped(selection.reduce)).count(),
              limits::kSamples / header.channels.size(),
              "pixels in one frame; decode a region or drop resolution levels");
  area = area.reduced(selection.reduce);
  if (area.empty()) {
    fail(Code::bad_request, "no pixel is left when ", selection.reduce, " resolution levels are dropped");
  }
  return area;
}

Extent Image::Source::extent(const Area& selected) const {
  Extent extent{selected.size(), {}};
  extent.channels.reserve(header.channels.size());
  for (const Channel& channel : header.channels) {
    extent.channels.push_back(selected.sampled(channel.step_x, channel.step_y).size());
  }
  return extent;
}

u64 Image::Source::sample_count(const Area& selected, u32 reduce) const {
  const u32 skip = reduce - levels_dropped(reduce);
  const Area decoded =
      Area::within(codestream.size().area.reduced(reduce - skip), i64(selected.x0) << skip,
                   i64(selected.y0) << skip, i64(selected.x1) << skip, i64(selected.y1) << skip);
  u64 samples = 0;
  for (const Channel& component : codestream.size().components) {
    samples += decoded.sampled(component.step_x, component.step_y).count();
  }
  return samples;
}

// An output that is in proportion to the file is no great loss. For such a one, no requests are spent on a
// search for tiles, and a tile that seems cut is left to the decoder, since its Psot may merely be wrong.
void Image::Source::check_tiles(const Selection& selection) const {
  constexpr u64 kMaxSamplesPerByte = 256;
  const Area selected = selected_area(selection);
  if (const std::string_view damage = header_damage(false); !damage.empty()) {
    fail(Code::damaged, "damaged: ", damage);
  }
  const std::optional<u32> cut = codestream.cut_tile();
  if (codestream.has_every_tile() && !cut) return;

  std::vector<Area> windows;
  for (const Channel& component : codestream.size().components) {
    windows.push_back(selected.sampled(component.step_x, component.step_y));
  }
  const std::vector<u32> tiles = tiles_touched(codestream.size(), windows, selection.reduce);
  const bool is_huge =
      sample_count(selected, selection.reduce) / kMaxSamplesPerByte > codestream.range().length;
  const std::vector<u32> missing = codestream.missing_tiles(tiles, is_huge, codestream.source().for_work());
  if (!missing.empty()) {
    fail(Code::damaged, "damaged: tile ", missing.front(), " is missing",
         missing.size() > 1 ? concat(", and ", missing.size() - 1, " more") : "");
  }
  const Selection decoded = decoded_for(selection);
  const bool needs_every_packet =
      decoded.reduce == 0 && (decoded.layers == 0 || decoded.layers >= header.layers);
  if (cut && is_huge && needs_every_packet && std::ranges::binary_search(tiles, *cut)) {
    fail(Code::damaged, "damaged: tile ", *cut, " is cut short, at byte ", end_of(codestream.range()));
  }
}

std::string_view Image::Source::header_damage(bool is_field) const {
  return ihdr.may_be_field && (is_field || picture_count > 1) ? std::string_view() : ihdr.damage;
}

bool Image::Source::is_half_float(u32 channel) const {
  return channel < channels.size() && header.channels[channel].depth == 16 && !channels[channel].column &&
         codestream.is_sign_magnitude(channels[channel].component);
}

bool Image::is_half_float(u32 channel) const noexcept { return source_->is_half_float(channel); }
u32 Image::picture_count() const noexcept { return source_->picture_count; }
const Header& Image::header() const noexcept { return source_->header; }
ByteRange Image::codestream_range() const noexcept { return source_->codestream.range(); }
const std::vector<std::string>& Image::warnings() const noexcept { return source_->warnings; }

Result<Extent> Image::extent(const Selection& selection) const noexcept {
  return guarded([&] { return source_->extent(source_->selected_area(selection)); });
}

Status Image::check_tiles(const Selection& selection) const noexcept {
  return status_of([&] { source_->check_tiles(selection); });
}

}  // namespace jp2cuda
