// Tiled and uncompressed TIFF, or BigTIFF from 4 GB on.
#include <unistd.h>

#include <algorithm>

#include "core/cli/array_file.h"
#include "core/cli/errors.h"
#include "core/cli/tiff_handle.h"
#include "kernels/types.h"

namespace jp2cuda::cli {
namespace {

constexpr u32 kMaxTiffTileSide = 256;

u16 sample_format_of(jp2cuda_type type) {
  if (type >= JP2CUDA_FLOAT16) return SAMPLEFORMAT_IEEEFP;
  return type == JP2CUDA_INT8 || type == JP2CUDA_INT16 || type == JP2CUDA_INT32 ? SAMPLEFORMAT_INT
                                                                                : SAMPLEFORMAT_UINT;
}

class TiffFile final : public ArrayFile {
 public:
  // libtiff seeks, so what goes to a pipe is first written to a temporary file.
  TiffFile(const ArrayHeader& header, OutputFile& file)
      : header_(header),
        file_(file),
        spool_(file.is_plain() ? nullptr : std::tmpfile()),
        tile_{std::min(kMaxTiffTileSide, round_up(header.shape.width, ArrayHeader::kStripRowsStep)),
              std::min(kMaxTiffTileSide, header.strip_rows)} {
    if (!file.is_plain() && !spool_) fail_to_write("a temporary file");
    const int descriptor = dup(spool_ ? fileno(spool_.get()) : file.descriptor());
    prepare_libtiff();
    tiff_.reset(TIFFFdOpen(descriptor, "", needs_big_tiff() ? "w8" : "w"));
    if (!tiff_) close(descriptor);
    require(tiff_ != nullptr);
    describe_samples();
    describe_colors();
    if (header.georeferencing) require(header.georeferencing->write(tiff_.get()));
  }

  void write(Bytes strip) override {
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
        require(TIFFWriteRawTile(tiff_.get(), next_tile_++, tile.data(), tmsize_t(tile.size())) >= 0);
      }
    }
  }

  void finish() override {
    require(TIFFWriteDirectory(tiff_.get()) != 0);
    tiff_.reset();
    if (!spool_) return;
    if (std::fseek(spool_.get(), 0, SEEK_SET) != 0) fail_to_write("a temporary file");
    std::vector<u8> buffer(1 << 20);
    while (const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), spool_.get())) {
      file_.write(buffer.data(), count);
    }
    if (std::ferror(spool_.get())) fail_to_write("a temporary file");
  }

 private:
  bool needs_big_tiff() const {
    constexpr u64 kTagBytes = 1 << 20;
    const u64 tiles =
        u64(ceil_div(header_.shape.width, tile_.width)) * ceil_div(header_.shape.height, tile_.height);
    const u64 of_tile = u64(tile_.width) * tile_.height * header_.pixel_bytes() + 2 * sizeof(u32);
    const u64 tie_points =
        header_.georeferencing ? header_.georeferencing->tie_points.size() * sizeof(double) : 0;
    return tiles * of_tile + header_.profile.size() + tie_points + kTagBytes > UINT32_MAX;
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

  void describe_samples() const {
    const jp2cuda_shape& shape = header_.shape;
    set(TIFFTAG_IMAGEWIDTH, shape.width);
    set(TIFFTAG_IMAGELENGTH, shape.height);
    set(TIFFTAG_TILEWIDTH, tile_.width);
    set(TIFFTAG_TILELENGTH, tile_.height);
    set(TIFFTAG_SAMPLESPERPIXEL, shape.channels);
    set(TIFFTAG_BITSPERSAMPLE, u32(8 * jp2cuda_type_size(shape.type)));
    set(TIFFTAG_SAMPLEFORMAT, sample_format_of(shape.type));
    set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    set(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  }

  void describe_colors() const {
    const jp2cuda_shape& shape = header_.shape;
    const bool inks = shape.color_space == JP2CUDA_SPACE_CMYK && shape.channels >= 4;
    const bool rgb = (shape.color_space == JP2CUDA_SPACE_RGB && shape.channels >= 3) ||
                     (shape.color_space == JP2CUDA_SPACE_UNKNOWN && shape.channels == 3);
    set(TIFFTAG_PHOTOMETRIC, inks ? PHOTOMETRIC_SEPARATED : rgb ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
    std::vector<u16> extra;
    for (u32 c = inks ? 4 : rgb ? 3 : 1; c < shape.channels; ++c) {
      extra.push_back(header_.is_alpha[c] ? EXTRASAMPLE_UNASSALPHA : EXTRASAMPLE_UNSPECIFIED);
    }
    if (!extra.empty()) set(TIFFTAG_EXTRASAMPLES, u32(extra.size()), extra.data());
    if (!header_.profile.empty()) {
      set(TIFFTAG_ICCPROFILE, u32(header_.profile.size()), header_.profile.data());
    }
  }

  const ArrayHeader& header_;
  OutputFile& file_;
  File spool_;
  const Size tile_;
  TiffHandle tiff_;
  u32 next_tile_ = 0;
};

}  // namespace

std::unique_ptr<ArrayFile> begin_tiff(const ArrayHeader& header, OutputFile& file) {
  return std::make_unique<TiffFile>(header, file);
}

}  // namespace jp2cuda::cli
