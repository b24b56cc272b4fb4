#include "core/cli/canvas.h"

#include <png.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>

#include "core/cli/files.h"

namespace jp2cuda::cli {
namespace {

std::uint32_t bytes_for(std::uint32_t depth) { return std::bit_ceil((depth + 7) / 8); }

std::uint32_t load(const std::uint8_t* from, std::uint32_t bytes) {
  std::uint32_t value = 0;
  std::memcpy(&value, from, bytes);
  return value;
}

std::uint8_t* store_big_endian(std::uint8_t* to, std::uint32_t value, std::uint32_t bytes) {
  while (bytes-- > 0) *to++ = std::uint8_t(value >> (8 * bytes));
  return to;
}

struct PngWriter {
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, raise, nullptr);
  png_infop info = png_create_info_struct(png);

  ~PngWriter() { png_destroy_write_struct(&png, &info); }

  [[noreturn]] static void raise(png_structp /*png*/, const char* message) {
    throw std::runtime_error(std::string("PNG: ") + message);
  }
  static void write(png_structp png, png_bytep bytes, std::size_t count) {
    static_cast<OutputFile*>(png_get_io_ptr(png))->write(bytes, count);
  }
};

}  // namespace

Canvas::Canvas(const Image& image, const Selection& selection, FileFormat format)
    : format_(format), channels_(image.header().channels), extent_(value_of(image.extent(selection))) {
  if (format == FileFormat::pgx) {
    for (const Channel& channel : channels_) depth_ = std::max(depth_, channel.depth);
    destination_.layout = ChannelLayout{bytes_for(depth_)};
  } else {
    choose_picture(image);
  }
  allocate();
}

void Canvas::choose_picture(const Image& image) {
  const Appearance appearance = value_of(image.appearance());
  for (const std::uint32_t color : appearance.colors) {
    depth_ = std::clamp(channels_[color].depth, depth_, 16U);
  }
  alpha_ = appearance.alpha && format_ == FileFormat::png;
  gray_ = appearance.space == ColorSpace::gray && !alpha_;
  const PixelFormat shallow = gray_ ? PixelFormat::gray8 : alpha_ ? PixelFormat::rgba : PixelFormat::rgb;
  const PixelFormat deep = gray_    ? PixelFormat::gray16_le
                           : alpha_ ? PixelFormat::argb64
                                    : PixelFormat::gbr_16le;
  destination_.layout = PictureLayout{depth_ > 8 ? deep : shallow, appearance, {}};
}

void Canvas::allocate() {
  const std::vector<PlaneSize> sizes = value_of(plane_sizes(extent_, destination_.layout));
  std::size_t total = 0;
  for (const PlaneSize& size : sizes) total += size.row_bytes * size.rows;
  const std::size_t limit = std::size_t(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE) / 2;
  if (total > limit) {
    throw std::runtime_error("the picture takes " + std::to_string(total >> 20) +
                             " MB; the limit is half of this host's memory, " + std::to_string(limit >> 20) +
                             " MB. Use --region or --reduce");
  }
  memory_.reset(new std::uint8_t[total]);
  std::uint8_t* next = memory_.get();
  for (const PlaneSize& size : sizes) {
    destination_.planes.push_back({next, size.row_bytes});
    next += size.row_bytes * size.rows;
  }
}

const std::uint8_t* Canvas::row(std::size_t plane, std::size_t y) const {
  return static_cast<const std::uint8_t*>(destination_.planes[plane].data) +
         y * destination_.planes[plane].pitch;
}

void Canvas::file_row(std::uint32_t y, std::uint32_t channels, std::uint32_t shift,
                      std::vector<std::uint8_t>& out) const {
  const FormatInfo& info = format_info(std::get<PictureLayout>(destination_.layout).format);
  out.resize(std::size_t(extent_.picture.width) * channels * info.sample_bytes);
  if (info.sample_bytes == 1) {
    std::memcpy(out.data(), row(0, y), out.size());
    return;
  }
  std::uint8_t* to = out.data();
  for (std::size_t x = 0; x < extent_.picture.width; ++x) {
    for (const FormatInfo::Place& place : std::span(info.places, channels)) {
      to = store_big_endian(to, load(row(place.plane, y) + place.offset + x * place.step, 2) >> shift, 2);
    }
  }
}

void Canvas::save(const std::filesystem::path& path) const {
  switch (format_) {
    case FileFormat::pgx: return save_pgx(path);
    case FileFormat::pnm: return save_pnm(path);
    case FileFormat::png: return save_png(path);
  }
}

void Canvas::save_pgx(const std::filesystem::path& path) const {
  const std::uint32_t held = bytes_for(depth_);
  std::deque<OutputFile> files;
  for (std::size_t i = 0; i < channels_.size(); ++i) {
    const Size size = extent_.channels[i];
    const std::uint32_t bytes = bytes_for(channels_[i].depth);
    OutputFile& file = files.emplace_back(
        path.parent_path() / (path.stem().string() + "_" + std::to_string(i) + path.extension().string()));
    file.write(std::string("PG ML ") + (channels_[i].is_signed ? "- " : "+ ") +
               std::to_string(channels_[i].depth) + " " + std::to_string(size.width) + " " +
               std::to_string(size.height) + "\n");
    std::vector<std::uint8_t> out(std::size_t(size.width) * bytes);
    for (std::uint32_t y = 0; y < size.height; ++y) {
      const std::uint8_t* from = row(i, y);
      for (std::size_t x = 0; held > 1 && x < size.width; ++x) {
        store_big_endian(&out[x * bytes], load(from + x * held, held), bytes);
      }
      file.write(held > 1 ? out.data() : from, out.size());
    }
    file.finish();
  }
  for (OutputFile& file : files) file.publish();
}

void Canvas::save_pnm(const std::filesystem::path& path) const {
  OutputFile file(path);
  file.write((gray_ ? "P5\n" : "P6\n") + std::to_string(extent_.picture.width) + " " +
             std::to_string(extent_.picture.height) + "\n" + std::to_string((1 << depth_) - 1) + "\n");
  std::vector<std::uint8_t> out;
  for (std::uint32_t y = 0; y < extent_.picture.height; ++y) {
    file_row(y, gray_ ? 1 : 3, 16 - depth_, out);
    file.write(out.data(), out.size());
  }
  file.finish();
  file.publish();
}

void Canvas::save_png(const std::filesystem::path& path) const {
  OutputFile file(path);
  const PngWriter writer;
  if (!writer.info) throw std::bad_alloc();
  png_set_write_fn(writer.png, &file, PngWriter::write, [](png_structp) {});
  png_set_user_limits(writer.png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_compression_level(writer.png, 1);  // compressing takes far longer than decoding as it is
  png_set_IHDR(writer.png, writer.info, extent_.picture.width, extent_.picture.height, depth_ > 8 ? 16 : 8,
               gray_    ? PNG_COLOR_TYPE_GRAY
               : alpha_ ? PNG_COLOR_TYPE_RGBA
                        : PNG_COLOR_TYPE_RGB,
               PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_write_info(writer.png, writer.info);
  std::vector<std::uint8_t> out;
  for (std::uint32_t y = 0; y < extent_.picture.height; ++y) {
    file_row(y, gray_ ? 1 : alpha_ ? 4 : 3, 0, out);
    png_write_row(writer.png, out.data());
  }
  png_write_end(writer.png, nullptr);
  file.finish();
  file.publish();
}

}  // namespace jp2cuda::cli
