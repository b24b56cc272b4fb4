#include "core/color/interpretation.h"

#include "core/codestream/error.h"
#include "core/codestream/source.h"

namespace jp2cuda {
namespace {

using Matrix = YcbcrCoding::Matrix;

bool same_sampling(const Channel& a, const Channel& b) {
  return a.step_x == b.step_x && a.step_y == b.step_y;
}

bool has_subsampled_chroma(const std::vector<Channel>& channels) {
  return channels.size() >= 3 && same_sampling(channels[1], channels[2]) &&
         !same_sampling(channels[0], channels[1]) && channels[1].step_x >= channels[0].step_x &&
         channels[1].step_y >= channels[0].step_y;
}

// The 2K and 4K profiles, their scalable forms and the long-term storage one.
bool is_cinema_profile(u32 profile) { return (profile & 0x3FFF) >= 3 && (profile & 0x3FFF) <= 7; }

// The broadcast and IMF profiles, whose levels are in the low byte of Rsiz.
bool is_video_profile(u32 profile) { return (profile & 0xBF00) >= 0x100 && (profile & 0xBF00) <= 0x900; }

bool is_video(const Image::Source& source, const ColorContext& context) {
  return context.in_container || is_video_profile(source.header.profile) ||
         (context.has_frame_rate && !source.container.is_file);
}

// FFmpeg's encoder signs a comment, whose text follows Rcom (A.9.2).
bool is_by_ffmpeg(const Codestream& codestream) {
  constexpr std::string_view kSignature = "Lavc";
  const Bytes header = codestream.main_header();
  for (auto segment = read_segment(header, 2); segment && segment->code != 0;
       segment = read_segment(header, segment->end)) {
    if (segment->code == marker::kCom && segment->body.size() >= 2 + kSignature.size() &&
        std::equal(kSignature.begin(), kSignature.end(), segment->body.begin() + 2)) {
      return true;
    }
  }
  return false;
}

// The first of the candidates that there are enough channels for.
ColorSpace first_that_fits(std::initializer_list<ColorSpace> candidates, std::size_t channels) {
  for (const ColorSpace space : candidates) {
    if (space != ColorSpace::unknown && color_count(space) <= channels) return space;
  }
  return channels >= 3 ? ColorSpace::rgb : ColorSpace::gray;
}

// Bands that the caller picks are false colour, whatever the file's own colours are.
Appearance from_bands(const Header& header, const ColorOptions& options) {
  if (options.bands.size() > (options.forced == ColorSpace::cmyk ? 5 : 4)) {
    fail(Code::bad_request, "at most four components can be shown, not ", options.bands.size());
  }
  for (const u32 band : options.bands) check_band(header, band);
  Appearance appearance;
  appearance.space = first_that_fits({options.forced}, options.bands.size());
  const std::size_t colors = color_count(appearance.space);
  appearance.colors.assign(options.bands.begin(), options.bands.begin() + i64(colors));
  if (options.bands.size() == colors + 1) appearance.alpha = options.bands.back();
  return appearance;
}

Appearance from_file(const Header& header, const ColorOptions& options) {
  Appearance appearance;
  for (u32 i = 0; i < header.channels.size(); ++i) {
    if (header.channels[i].role != Channel::Role::alpha) {
      appearance.colors.push_back(i);
    } else if (!appearance.alpha) {
      appearance.alpha = i;
    }
  }
  if (appearance.colors.empty()) return {ColorSpace::gray, {}, {0}, std::nullopt};
  appearance.space =
      first_that_fits({options.forced, header.color_space, options.fallback}, appearance.colors.size());
  appearance.colors.resize(color_count(appearance.space));
  return appearance;
}

// Whether just one channel follows the colours, of their size and with no stated role.
bool has_spare_channel(const Header& header, const Appearance& appearance) {
  const Channel& last = header.channels.back();
  return header.channels.size() == appearance.colors.size() + 1 && last.role == Channel::Role::unstated &&
         !appearance.alpha && same_sampling(last, header.channels[0]);
}

// A JP2 file would have a cdef box to say so, and without one the channel is infrared or the like. But FFmpeg
// writes no cdef box, and a codestream has no place for one.
bool spare_channel_is_alpha(const Image::Source& source, const ColorContext& context) {
  return context.has_alpha || !source.container.is_file || is_video(source, context) ||
         is_by_ffmpeg(source.codestream);
}

// FFmpeg writes an sYCC box in every YCbCr frame, so in video that box says nothing.
YcbcrCoding ycbcr_coding(const Image::Source& source, const ColorContext& context) {
  const bool video = is_video(source, context);
  const u32 height = context.frame_height > 0 ? context.frame_height : source.header.size.height;
  YcbcrCoding coding = context.options.fallback_ycbcr.value_or(video ? usual_video_coding(height)
                                                                     : YcbcrCoding{Matrix::bt601, true});
  if (!(video && source.container.color.space == ColorBoxes::Space::sycc)) {
    coding = source.header.ycbcr.value_or(coding);
  }
  for (const StatedCoding& stated : {context.stream, context.forced}) {
    if (stated.matrix == Matrix::identity) continue;
    coding = {stated.matrix.value_or(coding.matrix), stated.full_range.value_or(coding.full_range)};
  }
  return coding;
}

bool is_limited_rgb_or_gray(const Image::Source& source, const ColorContext& context, ColorSpace space) {
  if (space != ColorSpace::rgb && space != ColorSpace::gray) return false;
  bool full_range = !source.container.color.limited_rgb;
  if (context.stream.matrix == Matrix::identity) full_range = context.stream.full_range.value_or(full_range);
  return !context.forced.full_range.value_or(full_range);
}

// Chooses the channels for a caller who has not, and tells what the choice leaves out.
void choose_channels(const Image::Source& source, const ColorContext& context, Interpretation& result) {
  const Header& header = source.header;
  Appearance& appearance = result.appearance = from_file(header, context.options);
  const bool spare = has_spare_channel(header, appearance);
  if (spare && spare_channel_is_alpha(source, context)) appearance.alpha = u32(appearance.colors.size());
  if (context.bgr && appearance.space == ColorSpace::rgb && !source.container.is_file) {
    std::swap(appearance.colors[0], appearance.colors[2]);
  }
  const std::size_t shown = appearance.colors.size() + appearance.alpha.has_value();
  if (shown < header.channels.size() && (spare || context.options.forced == ColorSpace::unknown)) {
    result.warnings.push_back(concat(shown, " of the ", header.channels.size(), " components are shown",
                                     spare ? ", as the file does not call the last one opacity" : "",
                                     "; set components to choose which"));
  }
}

}  // namespace

YcbcrCoding usual_video_coding(u32 height) {
  constexpr u32 kMaxSdHeight = 576;
  return {height > kMaxSdHeight ? YcbcrCoding::Matrix::bt709 : YcbcrCoding::Matrix::bt601, false};
}

void check_band(const Header& header, u32 band) {
  if (band >= header.channels.size()) {
    fail(Code::bad_request, "there is no component ", band, ": the picture has ", header.channels.size(),
         ", counted from 0");
  }
}

void check_appearance(const Header& header, const Appearance& appearance) {
  const auto exists = [&](u32 channel) { return channel < header.channels.size(); };
  if (appearance.space == ColorSpace::unknown || appearance.colors.size() != color_count(appearance.space) ||
      !std::ranges::all_of(appearance.colors, exists) || !exists(appearance.alpha.value_or(0))) {
    fail(Code::bad_request, "the appearance does not suit this picture; take it from Image::appearance");
  }
}

ColorSpace stated_color_space(const Header& header, bool color_transform) {
  // Kakadu labels subsampled YCbCr as sRGB, so that label yields to the subsampling.
  const bool subsampled = has_subsampled_chroma(header.channels);
  // Orthophotos of four bands come labelled as gray, though their first three have a colour transform.
  const bool transformed = color_transform && header.channels.size() >= 3;
  if (header.color_space != ColorSpace::unknown && !(header.color_space == ColorSpace::rgb && subsampled) &&
      !(header.color_space == ColorSpace::gray && transformed)) {
    return header.color_space;
  }
  if (header.channels.size() < 3) return ColorSpace::unknown;
  if (subsampled) return ColorSpace::ycbcr;
  if (is_cinema_profile(header.profile)) return ColorSpace::xyz;
  return color_transform ? ColorSpace::rgb : ColorSpace::unknown;
}

Interpretation interpret_color(const Image::Source& source, const ColorContext& context) {
  const ColorOptions& options = context.options;
  Interpretation result{.is_video = is_video(source, context)};
  Appearance& appearance = result.appearance;
  if (options.bands.empty()) {
    choose_channels(source, context, result);
  } else {
    appearance = from_bands(source.header, options);
  }
  if (appearance.space == ColorSpace::ycbcr) {
    appearance.ycbcr = ycbcr_coding(source, context);
  } else if (is_limited_rgb_or_gray(source, context, appearance.space)) {
    appearance.ycbcr = {Matrix::identity, false};
  } else {
    // It says nothing of this picture, but callers pass it on as the coding of a YCbCr output.
    appearance.ycbcr = options.fallback_ycbcr.value_or(usual_video_coding(source.header.size.height));
  }
  return result;
}

}  // namespace jp2cuda
