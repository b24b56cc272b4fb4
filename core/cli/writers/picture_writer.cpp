// A picture for a PNG, PNM or PGX file: the layout that it is decoded in, and the writing.
#include <algorithm>
#include <bit>
#include <cstring>

#include "core/cli/errors.h"
#include "core/cli/writers/png_file.h"
#include "core/cli/writers/writer.h"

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

class PictureWriter final : public Writer {
 public:
  PictureWriter(const Job& job, const WriterContext& context);

  // For PGX in plain files, there is one for each channel.
  std::vector<Path> files() const override;

  Piece piece(u64 /*number*/) override {
    return {std::exchange(planes_, std::nullopt), {}, frame_.held_bytes};
  }
  void write(u64 number, Piece piece, const Frame& outcome) override;

 private:
  Layout choose_channels();
  Layout choose_picture();
  void describe_picture(const Header& header, const ColorPlan& color);

  // A picture's row as PNG and PNM want it: big-endian, alpha last or dropped, and moved right by `shift`.
  Bytes file_row(const FramePlanes& planes, std::uint32_t y, std::uint32_t shift);

  void write_pgx(const FramePlanes& planes, std::size_t channel, OutputFile& file) const;
  void write_pnm(const FramePlanes& planes, OutputFile& file);

  const FileFormat format_ = options_.format;
  const media::CodedFrame frame_ = open_still();
  const std::vector<Channel>& channels_ = frame_.image().header().channels;
  std::uint32_t depth_ = 8;  // of a picture's colours
  PngHeader picture_;        // of a PNM file too
  ColorTransform transform_;
  std::optional<FramePlanes> planes_;  // until the piece is asked for
  std::vector<std::uint8_t> row_;
};

PictureWriter::PictureWriter(const Job& job, const WriterContext& context) : Writer(job, context) {
  const Layout layout = format_ == FileFormat::pgx ? choose_channels() : choose_picture();
  const FramePlanes& planes = planes_.emplace(plan_frame(frame_, options_.selection), layout, transform_);
  check_before_decoding(planes.plan(), planes.size(), options_);
  picture_.size = planes.extent().picture;
  picture_.resolution = resolution_of(frame_);
}

Layout PictureWriter::choose_channels() {
  for (const Channel& channel : channels_) depth_ = std::max(depth_, channel.depth);
  return ChannelLayout{bytes_for(depth_)};
}

Layout PictureWriter::choose_picture() {
  const ColorPlan color = plan_colors(frame_, ColorGoal::srgb);
  context_.use.see(color);
  warn_of(color.warnings);
  const Appearance& appearance = color.appearance;
  transform_ = checked(context_.colors.transform(frame_.image(), appearance, color.request));
  for (const std::uint32_t channel : appearance.colors) depth_ = std::max(depth_, channels_[channel].depth);
  if (depth_ > 16) {
    warn("the picture keeps 16 of each sample's " + std::to_string(depth_) + " bits; PGX keeps them all");
    depth_ = 16;
  }
  describe_picture(frame_.image().header(), color);
  using enum PixelFormat;
  const PixelFormat shallow = picture_.alpha ? rgba : picture_.gray ? gray8 : rgb;
  const PixelFormat deep = picture_.alpha ? argb64 : picture_.gray ? gray16_le : gbr_16le;
  return PictureLayout{depth_ > 8 ? deep : shallow, appearance, {}};
}

// Gray with alpha is written as RGBA, unless it has to stay gray for its profile.
void PictureWriter::describe_picture(const Header& header, const ColorPlan& color) {
  const Appearance& appearance = color.appearance;
  const bool png = format_ == FileFormat::png;
  const bool gray = appearance.shown_space() == ColorSpace::gray;
  picture_ = {.depth = depth_ > 8 ? 16U : 8U, .alpha = appearance.alpha && png};
  if (color.colorimetry != kUnspecifiedColorimetry) picture_.colorimetry = color.colorimetry;
  if (color.keeps_profile && png && png_takes_profile(header.icc_profile, gray)) {
    picture_.profile = header.icc_profile;
  } else if (color.keeps_profile) {
    warn("the ICC profile is not applied, and the output cannot hold it");
  }
  picture_.gray = gray && (!picture_.alpha || !picture_.profile.empty());

  const bool keeps_values = transform_.is_identity() && appearance.ycbcr.full_range &&
                            (appearance.space == ColorSpace::rgb || appearance.space == ColorSpace::gray);
  const std::vector<std::uint32_t>& shown = appearance.shown;
  const auto bits = [&](std::uint32_t channel) { return std::min(channels_[channel].depth, picture_.depth); };
  for (std::size_t i = 0; i < 3; ++i) {
    const std::size_t place = gray ? 0 : i;
    picture_.significant_bits[i] =
        keeps_values ? bits(appearance.colors[shown.empty() ? place : shown[place]]) : depth_;
  }
  if (picture_.alpha) picture_.significant_bits[3] = bits(*appearance.alpha);
}

Bytes PictureWriter::file_row(const FramePlanes& planes, std::uint32_t y, std::uint32_t shift) {
  const FormatInfo& info = format_info(std::get<PictureLayout>(planes.layout()).format);
  std::vector<FormatInfo::Place> places(info.places, info.places + (picture_.gray ? 1 : 3));
  if (picture_.alpha) places.push_back(info.places[3]);
  const std::uint32_t bytes = info.sample_bytes;
  const std::size_t size = picture_.size.width * places.size() * bytes;
  if (bytes == 1 && places.size() == places[0].step) return {planes.row(0, y), size};
  row_.resize(size);
  std::uint8_t* to = row_.data();
  for (std::size_t x = 0; x < picture_.size.width; ++x) {
    for (const FormatInfo::Place& place : places) {
      const std::uint8_t* from = planes.row(place.plane, y) + place.offset + x * place.step;
      to = bytes == 1 ? store_big_endian(to, *from, 1) : store_big_endian(to, load(from, 2) >> shift, 2);
    }
  }
  return row_;
}

std::vector<Path> PictureWriter::files() const {
  const Path& output = job_.output;
  if (format_ != FileFormat::pgx || !plain_file_of(output)) return {output};
  std::vector<Path> files;
  files.reserve(channels_.size());
  for (std::size_t i = 0; i < channels_.size(); ++i) {
    files.push_back(output.parent_path() /
                    (output.stem().string() + "_" + std::to_string(i) + output.extension().string()));
  }
  return files;
}

// In a single stream, PGX channels follow one another.
void PictureWriter::write(u64 /*number*/, Piece piece, const Frame& outcome) {
  check_outcome(outcome);
  const FramePlanes& planes = piece.planes.value();
  const std::vector<Path> paths = files();
  for (std::size_t i = 0; i < paths.size(); ++i) {
    OutputFile& file = create_file(paths[i]);
    switch (format_) {
      case FileFormat::pnm: write_pnm(planes, file); break;
      case FileFormat::png:
        write_png(
            picture_, [&](std::uint32_t y) { return file_row(planes, y, 0); }, file);
        break;
      default:
        for (std::size_t channel = i; channel < channels_.size(); channel += paths.size()) {
          write_pgx(planes, channel, file);
        }
    }
    file.finish();
  }
}

void PictureWriter::write_pgx(const FramePlanes& planes, std::size_t channel, OutputFile& file) const {
  const Size size = planes.extent().channels[channel];
  const std::uint32_t held = bytes_for(depth_);
  const std::uint32_t bytes = bytes_for(channels_[channel].depth);
  file.write(std::string("PG ML ") + (channels_[channel].is_signed ? "- " : "+ ") +
             std::to_string(channels_[channel].depth) + " " + std::to_string(size.width) + " " +
             std::to_string(size.height) + "\n");
  std::vector<std::uint8_t> out(std::size_t(size.width) * bytes);
  for (std::uint32_t y = 0; y < size.height; ++y) {
    const std::uint8_t* from = planes.row(channel, y);
    for (std::size_t x = 0; held > 1 && x < size.width; ++x) {
      store_big_endian(&out[x * bytes], load(from + x * held, held), bytes);
    }
    file.write(Bytes(held > 1 ? out.data() : from, out.size()));
  }
}

void PictureWriter::write_pnm(const FramePlanes& planes, OutputFile& file) {
  file.write((picture_.gray ? "P5\n" : "P6\n") + std::to_string(picture_.size.width) + " " +
             std::to_string(picture_.size.height) + "\n" + std::to_string((1 << depth_) - 1) + "\n");
  for (std::uint32_t y = 0; y < picture_.size.height; ++y) file.write(file_row(planes, y, 16 - depth_));
}

}  // namespace

std::unique_ptr<Writer> make_picture_writer(const Job& job, const WriterContext& context) {
  return std::make_unique<PictureWriter>(job, context);
}

}  // namespace jp2cuda::cli
