#include "core/cli/writers/canvas.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>

#include "core/cli/errors.h"
#include "core/cli/signals.h"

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

}  // namespace

Canvas::Canvas(const CodedFrame& frame, const Options& options, const ColorManager& colors, OptionUse& use)
    : format_(options.format),
      channels_(frame.image().header().channels),
      planes_(frame, options,
              format_ == FileFormat::pgx ? choose_channels() : choose_picture(frame, options, colors, use)) {
  picture_.size = planes_.extent().picture;
  picture_.resolution = frame.resolution(options.selection);
}

Layout Canvas::choose_channels() {
  for (const Channel& channel : channels_) depth_ = std::max(depth_, channel.depth);
  return ChannelLayout{bytes_for(depth_)};
}

Layout Canvas::choose_picture(const CodedFrame& frame, const Options& options, const ColorManager& colors,
                              OptionUse& use) {
  ColorPlan color = frame.plan_colors(colors, options.color, ColorGoal::srgb);
  use.see(color);
  const Appearance& appearance = color.appearance;
  warnings_ = std::move(color.warnings);
  transform_ = value_of(colors.transform(frame.image(), appearance, color.request));
  for (const std::uint32_t channel : appearance.colors) depth_ = std::max(depth_, channels_[channel].depth);
  if (depth_ > 16) {
    warnings_.push_back("the picture keeps 16 of each sample's " + std::to_string(depth_) +
                        " bits; PGX keeps them all");
    depth_ = 16;
  }
  describe_picture(frame.image().header(), color);
  using enum PixelFormat;
  const PixelFormat shallow = picture_.alpha ? rgba : picture_.gray ? gray8 : rgb;
  const PixelFormat deep = picture_.alpha ? argb64 : picture_.gray ? gray16_le : gbr_16le;
  return PictureLayout{depth_ > 8 ? deep : shallow, appearance, {}};
}

// Gray with alpha is written as RGBA, unless it has to stay gray for its profile.
void Canvas::describe_picture(const Header& header, const ColorPlan& color) {
  const Appearance& appearance = color.appearance;
  const bool png = format_ == FileFormat::png;
  const bool gray = appearance.shown_space() == ColorSpace::gray;
  picture_ = {.depth = depth_ > 8 ? 16U : 8U, .alpha = appearance.alpha && png};
  if (color.colorimetry != kUnspecifiedColorimetry) picture_.colorimetry = color.colorimetry;
  if (color.keeps_profile && png && png_takes_profile(header.icc_profile, gray)) {
    picture_.profile = header.icc_profile;
  } else if (color.keeps_profile) {
    warnings_.emplace_back("the ICC profile is not applied, and the output cannot hold it");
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

Bytes Canvas::file_row(std::uint32_t y, std::uint32_t shift, std::vector<std::uint8_t>& scratch) const {
  const FormatInfo& info = format_info(std::get<PictureLayout>(planes_.layout()).format);
  std::vector<FormatInfo::Place> places(info.places, info.places + (picture_.gray ? 1 : 3));
  if (picture_.alpha) places.push_back(info.places[3]);
  const std::uint32_t bytes = info.sample_bytes;
  const std::size_t size = picture_.size.width * places.size() * bytes;
  if (bytes == 1 && places.size() == places[0].step) return {planes_.row(0, y), size};
  scratch.resize(size);
  std::uint8_t* to = scratch.data();
  for (std::size_t x = 0; x < picture_.size.width; ++x) {
    for (const FormatInfo::Place& place : places) {
      const std::uint8_t* from = planes_.row(place.plane, y) + place.offset + x * place.step;
      to = bytes == 1 ? store_big_endian(to, *from, 1) : store_big_endian(to, load(from, 2) >> shift, 2);
    }
  }
  return scratch;
}

std::vector<Path> Canvas::files_for(const Path& output) const {
  if (format_ != FileFormat::pgx || !plain_file_of(output)) return {output};
  std::vector<Path> files;
  files.reserve(channels_.size());
  for (std::size_t i = 0; i < channels_.size(); ++i) {
    files.push_back(output.parent_path() /
                    (output.stem().string() + "_" + std::to_string(i) + output.extension().string()));
  }
  return files;
}

// The files of a picture appear together. In a single stream, PGX channels follow one another.
void Canvas::save(const std::vector<Path>& files) const {
  std::deque<OutputFile> written;
  std::vector<std::uint8_t> scratch;
  for (std::size_t i = 0; i < files.size(); ++i) {
    OutputFile& file = written.emplace_back(files[i]);
    switch (format_) {
      case FileFormat::pnm: write_pnm(file); break;
      case FileFormat::png:
        write_png(
            picture_, [&](std::uint32_t y) { return file_row(y, 0, scratch); }, file);
        break;
      default:
        for (std::size_t channel = i; channel < channels_.size(); channel += files.size()) {
          write_pgx(channel, file);
        }
    }
    file.finish();
  }
  const SignalDelay delay;
  for (OutputFile& file : written) file.publish();
}

void Canvas::write_pgx(std::size_t channel, OutputFile& file) const {
  const Size size = planes_.extent().channels[channel];
  const std::uint32_t held = bytes_for(depth_);
  const std::uint32_t bytes = bytes_for(channels_[channel].depth);
  file.write(std::string("PG ML ") + (channels_[channel].is_signed ? "- " : "+ ") +
             std::to_string(channels_[channel].depth) + " " + std::to_string(size.width) + " " +
             std::to_string(size.height) + "\n");
  std::vector<std::uint8_t> out(std::size_t(size.width) * bytes);
  for (std::uint32_t y = 0; y < size.height; ++y) {
    const std::uint8_t* from = planes_.row(channel, y);
    for (std::size_t x = 0; held > 1 && x < size.width; ++x) {
      store_big_endian(&out[x * bytes], load(from + x * held, held), bytes);
    }
    file.write(held > 1 ? out.data() : from, out.size());
  }
}

void Canvas::write_pnm(OutputFile& file) const {
  file.write((picture_.gray ? "P5\n" : "P6\n") + std::to_string(picture_.size.width) + " " +
             std::to_string(picture_.size.height) + "\n" + std::to_string((1 << depth_) - 1) + "\n");
  std::vector<std::uint8_t> scratch;
  for (std::uint32_t y = 0; y < picture_.size.height; ++y) {
    const Bytes bytes = file_row(y, 16 - depth_, scratch);
    file.write(bytes.data(), bytes.size());
  }
}

}  // namespace jp2cuda::cli
