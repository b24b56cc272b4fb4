// The C API's images: opening them, and what their headers say.
#include "core/api/c/array_choice.h"
#include "core/api/c/handles.h"
#include "core/api/c/sources.h"
#include "core/base/io_threads.h"
#include "core/base/tuning.h"

using namespace jp2cuda;
using namespace jp2cuda::c_api;

namespace {

static_assert(Header::Coder(JP2CUDA_CODER_MIXED) == Header::Coder::mixed);
static_assert(Channel::Role(JP2CUDA_ROLE_OTHER) == Channel::Role::other);

jp2cuda_image* new_image(const jp2cuda_source& source) { return new jp2cuda_image{open_source(source)}; }

// Starting a thread takes as long as opening several files, or hundreds of images in memory, unless a
// decoder's steady work keeps the threads alive. A reader may be slow without being busy.
u32 threads_to_open(const jp2cuda_decoder* decoder, const jp2cuda_source& first, std::size_t count) {
  if (first.read_at) return u32(std::min<u64>(count, tuning::kMaxHostThreads));
  const u64 for_each_thread = first.path ? 16 : decoder ? tuning::kItemsPerThread : 1024;
  if (count < 2 * for_each_thread) return 1;
  const u32 useful = decoder ? decoder->shared->queue->workers().max_threads()
                             : std::min(available_cores(), tuning::kMaxHostThreads);
  return u32(std::min<u64>(count / for_each_thread, useful));
}

// Each thread has consecutive sources, so the lowest thread's failure is the first.
void open_all(u32 threads, const jp2cuda_source* sources, std::size_t count, jp2cuda_image** images) {
  io_parallel_for(threads, threads, [&](u32 thread) {
    std::exception_ptr failure;
    std::size_t failed = 0;
    for (std::size_t i = count * thread / threads; i < count * (thread + 1) / threads; ++i) {
      try {
        images[i] = new_image(given_at(sources, i, "the source"));
      } catch (const std::exception&) {
        if (!failure) std::tie(failure, failed) = std::pair(std::current_exception(), i);
      }
    }
    if (failure) with_index(failed, [&] { std::rethrow_exception(failure); });
  });
}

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

jp2cuda_status jp2cuda_image_open(const jp2cuda_source* source, jp2cuda_image** image, jp2cuda_error* error) {
  return call(error, [&] {
    if (image) *image = nullptr;
    std::unique_ptr<jp2cuda_image> opened(new_image(given(source, "the source")));
    required(image, "the place for the image");
    *image = opened.release();
  });
}

jp2cuda_status jp2cuda_image_open_many(const jp2cuda_source* sources, size_t count, jp2cuda_image** images,
                                       jp2cuda_error* error) {
  return jp2cuda_decoder_open_many(nullptr, sources, count, images, error);
}

// On I/O threads, since the workers are busy with the images that were opened before.
jp2cuda_status jp2cuda_decoder_open_many(jp2cuda_decoder* decoder, const jp2cuda_source* sources,
                                         size_t count, jp2cuda_image** images, jp2cuda_error* error) {
  return call(error, [&] {
    if (count == 0) return;
    std::fill_n(&required(images, "the place for the images"), count, nullptr);
    open_all(threads_to_open(decoder, given(sources, "the source"), count), sources, count, images);
  });
}

void jp2cuda_image_close(jp2cuda_image* image) { delete image; }

jp2cuda_status jp2cuda_image_header(const jp2cuda_image* image, jp2cuda_header* header,
                                    jp2cuda_error* error) {
  return call(error, [&] {
    const Image& opened = required(image, "the image").image;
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
          .codestream_size = opened.codestream_range().length});
  });
}

jp2cuda_status jp2cuda_image_channel(const jp2cuda_image* image, uint32_t index, jp2cuda_channel* channel,
                                     jp2cuda_error* error) {
  return call(error, [&] {
    const Image& opened = required(image, "the image").image;
    check_index(index, opened.header().channels.size(), "channel");
    give(channel, "the channel", channel_of(opened, index));
  });
}

jp2cuda_status jp2cuda_image_box(const jp2cuda_image* image, uint32_t index, jp2cuda_box* box,
                                 jp2cuda_error* error) {
  return call(error, [&] {
    const Header& header = required(image, "the image").image.header();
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
  return image && index < image->image.warnings().size() ? image->image.warnings()[index].c_str() : nullptr;
}

jp2cuda_status jp2cuda_image_shape(const jp2cuda_image* image, const jp2cuda_selection* selection,
                                   jp2cuda_shape* shape, jp2cuda_error* error) {
  return call(error, [&] {
    give(shape, "the shape", ArrayChoice(required(image, "the image").image, selection).shape);
  });
}

jp2cuda_status jp2cuda_image_bands(const jp2cuda_image* image, const jp2cuda_selection* selection,
                                   jp2cuda_channel* bands, size_t count, jp2cuda_error* error) {
  return call(error, [&] {
    const Image& opened = required(image, "the image").image;
    const ArrayLayout layout = ArrayChoice(opened, selection).plan.layout;
    if (count > layout.bands.size()) {
      fail(Code::bad_request, "the array has ", layout.bands.size(), " bands, and not ", count);
    }
    for (std::size_t i = 0; i < count; ++i) {
      const ArrayLayout::Band band = layout.bands[i];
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
    const Image& opened = required(image, "the image").image;
    const Selection pixels = pixels_of(given_or_default(selection, "the selection"));
    const jp2cuda_limits asked = given_or_default(limits, "the limits");
    unwrap(
        check_output_size(opened.source().selected_area(pixels).size(), asked.host_bytes, asked.max_pixels));
    if (!asked.salvage) unwrap(opened.check_tiles(pixels));
  });
}
