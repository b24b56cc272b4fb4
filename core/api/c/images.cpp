// The C API's images: what their headers say.
#include "core/api/c/array_choice.h"
#include "core/api/c/handles.h"

using namespace jp2cuda;
using namespace jp2cuda::c_api;

namespace {

static_assert(Header::Coder(JP2CUDA_CODER_MIXED) == Header::Coder::mixed);
static_assert(Channel::Role(JP2CUDA_ROLE_OTHER) == Channel::Role::other);

void check_index(u32 index, std::size_t count, const char* what) {
  if (index >= count) fail(Code::bad_request, "there is no ", what, " ", index, ": the image has ", count);
}

jp2cuda_channel channel_of(const Channel& format) {
  return {.depth = format.depth,
          .is_signed = format.is_signed,
          .step_x = format.step_x,
          .step_y = format.step_y,
          .role = jp2cuda_role(format.role)};
}

jp2cuda_channel channel_of(const Image& image, u32 index) {
  const auto& [component, column] = image.source().channels[index];
  jp2cuda_channel channel = channel_of(image.header().channels[index]);
  channel.is_half_float = image.is_half_float(index);
  channel.component = component;
  if (column) {
    const std::vector<i32>& entries = image.source().container.palette[*column].entries;
    channel.palette_column = *column;
    channel.palette = entries.data();
    channel.palette_entries = entries.size();
  }
  return channel;
}

}  // namespace

jp2cuda_status jp2cuda_image_header(const jp2cuda_image* image, jp2cuda_header* header,
                                    jp2cuda_error* error) {
  return call(error, [&] {
    if (const auto& mosaic = required(image, "the image").mosaic) {
      const Mosaic::Level& first = mosaic->levels.front();
      give(header, "the header",
           {.width = first.size.width,
            .height = first.size.height,
            .channels = mosaic->planes * mosaic->tile_channels,
            .tile_width = first.tile.width,
            .tile_height = first.tile.height});
      return;
    }
    const Image& opened = image->picture();
    const Header& own = opened.header();
    give(header, "the header",
         {.width = own.size.width,
          .height = own.size.height,
          .origin_x = own.origin_x,
          .origin_y = own.origin_y,
          .channels = u32(own.channels.size()),
          .tile_width = own.tile_size.width,
          .tile_height = own.tile_size.height,
          .tiles_across = own.tiles.width,
          .tiles_down = own.tiles.height,
          .levels = own.levels,
          .layers = own.layers,
          .profile = own.profile,
          .coder = jp2cuda_coder(own.coder),
          .reversible = own.reversible,
          .color_space = jp2cuda_color_space(own.color_space),
          .pictures = opened.picture_count(),
          .boxes = u32(own.xml.size() + own.uuids.size()),
          .warnings = u32(opened.warnings().size()),
          .pixel_aspect = own.pixel_aspect,
          .icc_profile = own.icc_profile.empty() ? nullptr : own.icc_profile.data(),
          .icc_profile_size = own.icc_profile.size(),
          .codestream_offset = opened.codestream_range().offset,
          .codestream_size = opened.codestream_range().length,
          .pixels_per_metre_x = own.resolution ? own.resolution->across : 0,
          .pixels_per_metre_y = own.resolution ? own.resolution->down : 0});
  });
}

jp2cuda_status jp2cuda_image_channel(const jp2cuda_image* image, uint32_t index, jp2cuda_channel* channel,
                                     jp2cuda_error* error) {
  return call(error, [&] {
    const Image& opened = required(image, "the image").picture();
    check_index(index, opened.header().channels.size(), "channel");
    give(channel, "the channel", channel_of(opened, index));
  });
}

jp2cuda_status jp2cuda_image_box(const jp2cuda_image* image, uint32_t index, jp2cuda_box* box,
                                 jp2cuda_error* error) {
  return call(error, [&] {
    const Header& header = required(image, "the image").picture().header();
    check_index(index, header.xml.size() + header.uuids.size(), "box");
    if (index < header.xml.size()) {
      return give(box, "the box", {0, "xml ", {}, header.xml[index].data(), header.xml[index].size()});
    }
    const UuidBox& own = header.uuids[index - header.xml.size()];
    jp2cuda_box uuid_box{0, "uuid", {}, own.data.data(), own.data.size()};
    std::ranges::copy(own.id, uuid_box.uuid);
    give(box, "the box", uuid_box);
  });
}

const char* jp2cuda_image_warning(const jp2cuda_image* image, uint32_t index) {
  if (!image || !image->image || index >= image->image->warnings().size()) return nullptr;
  return image->image->warnings()[index].c_str();
}

jp2cuda_status jp2cuda_image_shape(const jp2cuda_image* image, const jp2cuda_selection* selection,
                                   jp2cuda_shape* shape, jp2cuda_error* error) {
  return call(error,
              [&] { give(shape, "the shape", ArrayChoice(required(image, "the image"), selection).shape); });
}

jp2cuda_status jp2cuda_image_bands(const jp2cuda_image* image, const jp2cuda_selection* selection,
                                   jp2cuda_channel* bands, size_t count, jp2cuda_error* error) {
  return call(error, [&] {
    const Image& opened = required(image, "the image").picture();
    const ArrayChoice choice(*image, selection);
    const ArrayLayout& layout = choice.plan.layout;
    if (count > choice.shape.channels) {
      fail(Code::bad_request, "the array has ", choice.shape.channels, " bands, and not ", count);
    }
    for (std::size_t i = 0; i < count; ++i) {
      const ArrayLayout::Band band = layout.bands[choice.view ? choice.channels[i] : i];
      const std::size_t offset = i * required(bands, "the bands").struct_size;
      give(reinterpret_cast<jp2cuda_channel*>(reinterpret_cast<u8*>(bands) + offset), "the band",
           band.of == ArrayLayout::Band::Of::file ? channel_of(opened, band.index)
                                                  : channel_of(band_format(opened, layout, band)));
    }
  });
}

jp2cuda_status jp2cuda_image_check(const jp2cuda_image* image, const jp2cuda_selection* selection,
                                   const jp2cuda_limits* limits, jp2cuda_error* error) {
  return call(error, [&] {
    const Framing framing = framing_of(given_or_default(selection, "the selection"));
    const jp2cuda_limits asked = given_or_default(limits, "the limits");
    const View view = view_of(required(image, "the image"), framing);
    check(check_output_size(view.size, asked.host_bytes, asked.max_pixels));
    if (view.source_size() != view.size) check(check_output_size(view.source_size(), 0, asked.max_pixels));
    if (asked.salvage || image->mosaic) return;
    check(image->picture().check_tiles({view.reduce, framing.selection.layers, framing.selection.region}));
  });
}
