// Tiled and uncompressed TIFF, or BigTIFF from 4 GB on.
#include <algorithm>
#include <cmath>

#include "core/cli/errors.h"
#include "core/cli/writers/array_file.h"
#include "core/cli/writers/tiff_handle.h"

namespace jp2cuda::cli {
namespace {

constexpr u32 kMaxTiffTileSide = 256;

u16 sample_format_of(SampleType type) {
  using enum SampleType;
  if (is_float(type)) return SAMPLEFORMAT_IEEEFP;
  return type == int8 || type == int16 || type == int32 ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
}

// How many bands the colours take. Three bands of which nothing is known are shown as RGB.
u32 tiff_color_count(const ArrayHeader& header) {
  const ArrayPlan& plan = header.plan;
  const std::size_t bands = header.bands.size();
  if (plan.space == ColorSpace::cmyk && bands >= 4) return 4;
  if ((plan.space == ColorSpace::rgb || plan.space == ColorSpace::xyz) && bands >= 3) return 3;
  const bool has_alpha = header.bands.back().role == Channel::Role::alpha && bands == 4;
  return plan.space == ColorSpace::unknown && !plan.has_own_space && (bands == 3 || has_alpha) ? 3 : 1;
}

// Opacity is a fraction of the largest value that a TIFF's sample can hold, whatever the band's own depth.
template <class Sample>
void stretch_opacity(std::span<u8> pixels, std::size_t pixel_bytes, std::size_t band, const Channel& format) {
  const double scale = std::numeric_limits<Sample>::max() / (std::ldexp(1.0, int(format.depth)) - 1);
  const double lowest = format.is_signed ? -std::ldexp(1.0, int(format.depth) - 1) : 0;
  if (scale == 1 && lowest == 0) return;
  for (std::size_t at = band * sizeof(Sample); at < pixels.size(); at += pixel_bytes) {
    Sample value;
    std::memcpy(&value, &pixels[at], sizeof(value));
    value = Sample(std::round((value - lowest) * scale));
    std::memcpy(&pixels[at], &value, sizeof(value));
  }
}

class TiffFile {
 public:
  // libtiff seeks, so what goes to a pipe is first written to a temporary file.
  TiffFile(const ArrayHeader& header, OutputFile& file)
      : header_(header),
        file_(file),
        spool_(file.is_plain() ? nullptr : std::tmpfile()),
        tile_{std::min(kMaxTiffTileSide, round_up(header.size.width, ArrayHeader::kStripRowsStep)),
              std::min(kMaxTiffTileSide, header.strip_rows)} {
    if (!file.is_plain() && !spool_) fail_to_write("a temporary file");
    tiff_ = open_tiff(spool_ ? fileno(spool_.get()) : file.descriptor(), needs_big_tiff() ? "w8" : "w");
    require(tiff_ != nullptr);
    describe_samples();
    describe_colors();
    if (header.resolution) describe_resolution(*header.resolution);
    if (header.georeferencing) require(header.georeferencing->write(tiff_.get()));
  }

  void write(Bytes strip) {
    const std::size_t pitch = tile_.width * header_.pixel_bytes();
    std::vector<u8> tile(pitch * tile_.height);
    for (; !strip.empty();
         strip = strip.subspan(std::min(strip.size(), tile_.height * header_.row_bytes()))) {
      const std::size_t rows = std::min<std::size_t>(tile_.height, strip.size() / header_.row_bytes());
      for (std::size_t left = 0; left < header_.row_bytes(); left += pitch) {
        const std::size_t count = std::min(pitch, header_.row_bytes() - left);
        if (count < pitch || rows < tile_.height) std::fill(tile.begin(), tile.end(), 0);
        for (std::size_t y = 0; y < rows; ++y) {
          std::copy_n(&strip[y * header_.row_bytes() + left], count, &tile[y * pitch]);
        }
        stretch_opacities(tile);
        require(TIFFWriteRawTile(tiff_.get(), next_tile_++, tile.data(), tmsize_t(tile.size())) >= 0);
      }
    }
    if (next_tile_ == TIFFNumberOfTiles(tiff_.get())) finish();
  }

 private:
  void finish() {
    require(TIFFWriteDirectory(tiff_.get()) != 0);
    tiff_.reset();
    if (!spool_) return;
    if (std::fseek(spool_.get(), 0, SEEK_SET) != 0) fail_to_write("a temporary file");
    std::vector<u8> buffer(1 << 20);
    while (const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), spool_.get())) {
      file_.write(Bytes(buffer).first(count));
    }
    if (std::ferror(spool_.get())) fail_to_write("a temporary file");
  }

  bool needs_big_tiff() const {
    constexpr u64 kTagBytes = 1 << 20;
    const u64 tiles =
        u64(ceil_div(header_.size.width, tile_.width)) * ceil_div(header_.size.height, tile_.height);
    const u64 of_tile = u64(tile_.width) * tile_.height * header_.pixel_bytes() + 2 * sizeof(u32);
    const u64 tie_points =
        header_.georeferencing ? header_.georeferencing->tie_points.size() * sizeof(double) : 0;
    return tiles * of_tile + header_.plan.profile.size() + tie_points + kTagBytes > UINT32_MAX;
  }

  // libtiff's message for a failed write does not have the cause.
  void require(bool success) const {
    if (success) return;
    if (errno == ENOSPC || errno == EFBIG || errno == EDQUOT || errno == EIO) fail_to_write(file_.name());
    throw std::runtime_error("cannot write " + file_.name() + ": " + last_tiff_error());
  }

  template <class... Values>
  void set(ttag_t tag, Values... values) const {
    require(TIFFSetField(tiff_.get(), tag, values...) != 0);
  }

  bool is_opacity(std::size_t band) const {
    return band >= colors_ && header_.bands[band].role == Channel::Role::alpha;
  }

  void stretch_opacities(std::span<u8> pixels) const {
    constexpr std::array kStretch = {stretch_opacity<u8>,  stretch_opacity<std::int8_t>,
                                     stretch_opacity<u16>, stretch_opacity<std::int16_t>,
                                     stretch_opacity<u32>, stretch_opacity<i32>};
    if (is_float(header_.type())) return;
    for (std::size_t band = 0; band < header_.bands.size(); ++band) {
      if (is_opacity(band)) {
        kStretch[int(header_.type())](pixels, header_.pixel_bytes(), band, header_.bands[band]);
      }
    }
  }

  void describe_samples() const {
    set(TIFFTAG_IMAGEWIDTH, header_.size.width);
    set(TIFFTAG_IMAGELENGTH, header_.size.height);
    set(TIFFTAG_TILEWIDTH, tile_.width);
    set(TIFFTAG_TILELENGTH, tile_.height);
    set(TIFFTAG_SAMPLESPERPIXEL, u32(header_.bands.size()));
    set(TIFFTAG_BITSPERSAMPLE, 8 * bytes_of(header_.type()));
    set(TIFFTAG_SAMPLEFORMAT, sample_format_of(header_.type()));
    set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    set(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  }

  void describe_colors() const {
    const ArrayPlan& plan = header_.plan;
    set(TIFFTAG_PHOTOMETRIC, colors_ == 4   ? PHOTOMETRIC_SEPARATED
                             : colors_ == 3 ? PHOTOMETRIC_RGB
                                            : PHOTOMETRIC_MINISBLACK);
    const u16 opacity = plan.premultiplied ? EXTRASAMPLE_ASSOCALPHA : EXTRASAMPLE_UNASSALPHA;
    std::vector<u16> extra;
    for (std::size_t band = colors_; band < header_.bands.size(); ++band) {
      extra.push_back(is_opacity(band) ? opacity : EXTRASAMPLE_UNSPECIFIED);
    }
    if (!extra.empty()) set(TIFFTAG_EXTRASAMPLES, u32(extra.size()), extra.data());
    if (!plan.profile.empty()) set(TIFFTAG_ICCPROFILE, u32(plan.profile.size()), plan.profile.data());
  }

  // Scans are measured in dots an inch. A TIFF's fractions have 32 bits.
  void describe_resolution(const Header::Resolution& resolution) const {
    constexpr double kMetresInInch = 0.0254;
    const double across = resolution.across * kMetresInInch;
    const double down = resolution.down * kMetresInInch;
    if (std::min(across, down) < 1.0 / UINT32_MAX || std::max(across, down) > UINT32_MAX) return;
    set(TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
    set(TIFFTAG_XRESOLUTION, across);
    set(TIFFTAG_YRESOLUTION, down);
  }

  const ArrayHeader& header_;
  const u32 colors_ = tiff_color_count(header_);
  OutputFile& file_;
  File spool_;
  const Size tile_;
  TiffHandle tiff_{nullptr, TIFFClose};
  u32 next_tile_ = 0;
};

}  // namespace

StripWriter begin_tiff(const ArrayHeader& header, OutputFile& file) {
  return std::bind_front(&TiffFile::write, std::make_shared<TiffFile>(header, file));
}

}  // namespace jp2cuda::cli
