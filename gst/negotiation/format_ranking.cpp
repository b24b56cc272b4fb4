#include "gst/negotiation/format_ranking.h"

#include <algorithm>
#include <tuple>

namespace jp2cuda::gst {
namespace {

bool is_one_of(PixelFormat format, std::initializer_list<PixelFormat> formats) {
  return std::find(formats.begin(), formats.end(), format) != formats.end();
}

// Asking GStreamer 1.22 for CUDA memory in a format that it lacks aborts the process.
bool has_cuda_format(PixelFormat format) {
  using F = PixelFormat;
  guint version[4] = {};
  gst_version(&version[0], &version[1], &version[2], &version[3]);
  if (is_one_of(format, {F::gbr_10le, F::gbr_12le, F::gbr_16le, F::y444_10le, F::y444_12le, F::i420_12le})) {
    return version[1] >= 24;
  }
  return !is_one_of(format, {F::gray8, F::gray16_le, F::ayuv, F::ayuv64, F::argb64, F::y210, F::v210});
}

// Chroma samples for every four pixels, in each of the two chroma channels.
std::uint32_t chroma_of(const FormatInfo& format) {
  return format.space == ColorSpace::gray ? 0 : 4 >> (format.chroma_shift_x + format.chroma_shift_y);
}

// The same for the coarsest video sampling that holds the content's chroma.
std::uint32_t chroma_of(const Content& content) {
  const Appearance& appearance = content.color.appearance;
  const ColorSpace space = appearance.shown_space();
  if (space != ColorSpace::ycbcr) return space == ColorSpace::gray ? 0 : 4;
  const auto both = [&](std::uint32_t Channel::*step) {
    return content.channels[appearance.colors[1]].*step % 2 == 0 &&
           content.channels[appearance.colors[2]].*step % 2 == 0;
  };
  return !both(&Channel::step_x) ? 4 : both(&Channel::step_y) ? 1 : 2;
}

// For every four pixels.
std::uint32_t bits_kept(const Content& content, const FormatInfo& format) {
  const std::uint32_t colors = std::min<std::uint32_t>(color_depth(content), format.depth) *
                               (4 + 2 * std::min(chroma_of(content), chroma_of(format)));
  if (!content.color.appearance.alpha || !format.has_alpha) return colors;
  const std::uint32_t alpha_depth = format.format == PixelFormat::rgb10a2_le ? 2 : format.depth;
  return colors + 4 * std::min(content.channels[*content.color.appearance.alpha].depth, alpha_depth);
}

// 0 if the values can stand. Gray takes RGB before YCbCr, except in CUDA memory, where luma stands in for it.
int conversion_cost(ColorSpace source, const Candidate& candidate) {
  const ColorSpace output = format_info(candidate.format).space;
  if (source == ColorSpace::gray && output != source) {
    return (output == ColorSpace::ycbcr) == candidate.cuda ? 1 : 2;
  }
  return output == source || (source > ColorSpace::ycbcr && output == ColorSpace::rgb) ? 0 : 1;
}

// Colours become YCbCr for encoders. Its other formats, and gray, are for a downstream that takes nothing
// else.
bool is_last_resort(ColorSpace source, const FormatInfo& format) {
  if (source == ColorSpace::gray || format.space == ColorSpace::rgb || format.space == source) return false;
  return !is_one_of(format.format, {PixelFormat::nv12, PixelFormat::p010_10le, PixelFormat::i420});
}

// These are for SDI cards, and for a downstream that takes no other format at all.
bool is_packed_422(PixelFormat format) {
  return is_one_of(format, {PixelFormat::uyvy, PixelFormat::y210, PixelFormat::v210});
}

// GStreamer's CUDA memory has no room for the last Cr of an odd row of UYVY.
bool holds(const Candidate& candidate, const Content& content) {
  return !(candidate.cuda && is_packed_422(candidate.format) && content.size.width % 2 == 1);
}

}  // namespace

bool exists(const Candidate& candidate) {
  return gst_video_format_from_string(format_info(candidate.format).name) != GST_VIDEO_FORMAT_UNKNOWN &&
         (!candidate.cuda || has_cuda_format(candidate.format));
}

std::uint32_t color_depth(const Content& content) {
  std::uint32_t depth = 0;
  for (const std::uint32_t color : content.color.appearance.colors) {
    depth = std::max(depth, content.channels[color].depth);
  }
  return depth;
}

std::vector<Candidate> rank_formats(const Content& content, bool with_cuda) {
  std::vector<Candidate> candidates;
  for (const FormatInfo& format : pixel_formats()) {
    for (const Candidate candidate : {Candidate{format.format, false}, Candidate{format.format, true}}) {
      if ((with_cuda || !candidate.cuda) && exists(candidate) && holds(candidate, content)) {
        candidates.push_back(candidate);
      }
    }
  }
  const auto badness = [&](const Candidate& candidate) {
    const FormatInfo& format = format_info(candidate.format);
    const ColorSpace source = content.color.appearance.shown_space();
    return std::tuple(is_packed_422(candidate.format), is_last_resort(source, format),
                      -int(bits_kept(content, format)), !candidate.cuda, conversion_cost(source, candidate),
                      format.depth, chroma_of(format), format.has_alpha || format.places[3].step != 0);
  };
  std::stable_sort(candidates.begin(), candidates.end(),
                   [&](const Candidate& a, const Candidate& b) { return badness(a) < badness(b); });
  return candidates;
}

}  // namespace jp2cuda::gst
