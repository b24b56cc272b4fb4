#include "core/cli/writers/png_file.h"

#include <png.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>

#include "core/cli/writers/png_rows.h"

namespace jp2cuda::cli {
namespace {

class PngWriter {
 public:
  PngWriter() {
    if (!info) throw std::bad_alloc();
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_benign_errors(png, 1);  // a profile that it dislikes is then left out
    png_set_option(png, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
  }
  ~PngWriter() { png_destroy_write_struct(&png, &info); }
  PngWriter(const PngWriter&) = delete;
  PngWriter& operator=(const PngWriter&) = delete;

  void describe(const PngHeader& header) const {
    png_set_IHDR(png, info, header.size.width, header.size.height, int(header.depth),
                 (header.gray ? 0 : PNG_COLOR_MASK_COLOR) | (header.alpha ? PNG_COLOR_MASK_ALPHA : 0),
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    if (header.profile.empty()) return;
    png_set_iCCP(png, info, "ICC profile", PNG_COMPRESSION_TYPE_BASE, header.profile.data(),
                 png_uint_32(header.profile.size()));
  }

  void write_chunk(const char* name, Bytes body) const {
    png_write_chunk(png, reinterpret_cast<png_const_bytep>(name), body.data(), body.size());
  }

  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, raise, ignore);
  png_infop info = png_create_info_struct(png);

 private:
  [[noreturn]] static void raise(png_structp /*png*/, const char* message) {
    throw std::runtime_error(std::string("PNG: ") + message);
  }
  static void ignore(png_structp /*png*/, const char* /*message*/) {}
};

void write_bytes(png_structp png, png_bytep bytes, std::size_t count) {
  static_cast<OutputFile*>(png_get_io_ptr(png))->write(Bytes(bytes, count));
}

void set_significant_bits(const PngWriter& writer, const PngHeader& header) {
  const auto& [red, green, blue, alpha] = header.significant_bits;
  if (std::min({red, green, blue, header.alpha ? alpha : header.depth}) == header.depth) return;
  const png_color_8 bits{png_byte(red), png_byte(green), png_byte(blue), png_byte(green), png_byte(alpha)};
  png_set_sBIT(writer.png, writer.info, &bits);
}

// The chunk has whole pixels in a metre.
void set_resolution(const PngWriter& writer, const Header::Resolution& resolution) {
  const double across = std::round(resolution.across);
  const double down = std::round(resolution.down);
  if (std::min(across, down) < 1 || std::max(across, down) > PNG_UINT_31_MAX) return;
  png_set_pHYs(writer.png, writer.info, png_uint_32(across), png_uint_32(down), PNG_RESOLUTION_METER);
}

// H.273's code points, of full-range RGB. Before 1.6.45, libpng does not know the chunk.
void write_cicp(const PngWriter& writer, const Colorimetry& colorimetry) {
  if (std::max(std::uint32_t(colorimetry.primaries), std::uint32_t(colorimetry.transfer)) > 255) return;
  const png_byte body[] = {png_byte(colorimetry.primaries), png_byte(colorimetry.transfer), 0, 1};
  writer.write_chunk("cICP", body);
}

// libpng would compress on one thread. Here each band is a chunk, and together they are one zlib stream (RFC
// 1950).
void write_pixels(const PngWriter& writer, const FilePixels& pixels, const BandEncoder& encoder) {
  constexpr png_byte kZlibHeader[] = {0x78, 0x01};
  writer.write_chunk("IDAT", kZlibHeader);
  uLong adler = 1;
  encoder.run(pixels, std::bind_front(deflate_band, std::cref(pixels)), [&](const DeflatedBand& band) {
    writer.write_chunk("IDAT", band.blocks);
    adler = adler32_combine(adler, band.adler, z_off_t(band.length));
  });
  png_byte trailer[4];
  png_save_uint_32(trailer, png_uint_32(adler));
  writer.write_chunk("IDAT", trailer);
}

}  // namespace

bool png_takes_profile(Bytes profile, bool gray) {
  const PngWriter trial;
  trial.describe({.size = {1, 1}, .gray = gray, .profile = profile});
  return png_get_valid(trial.png, trial.info, PNG_INFO_iCCP) != 0;
}

void write_png(const PngHeader& header, const FilePixels& pixels, const BandEncoder& encoder,
               OutputFile& file) {
  const PngWriter writer;
  png_set_write_fn(writer.png, &file, write_bytes, [](png_structp) {});
  writer.describe(header);
  set_significant_bits(writer, header);
  if (header.resolution) set_resolution(writer, *header.resolution);
  const bool srgb = header.colorimetry == Colorimetry{};
  if (srgb) png_set_sRGB(writer.png, writer.info, PNG_sRGB_INTENT_RELATIVE);
  png_write_info(writer.png, writer.info);
  if (header.colorimetry && !srgb) write_cicp(writer, *header.colorimetry);
  write_pixels(writer, pixels, encoder);
  writer.write_chunk("IEND", {});
}

}  // namespace jp2cuda::cli
