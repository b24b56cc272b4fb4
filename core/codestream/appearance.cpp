#include "core/codestream/appearance.h"

#include "core/codestream/error.h"
#include "kernels/types.h"

namespace jp2cuda {
namespace {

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

// The first of the candidates that there are enough channels for.
ColorSpace first_that_fits(std::initializer_list<ColorSpace> candidates, std::size_t channels) {
  for (const ColorSpace space : candidates) {
    if (space != ColorSpace::unknown && color_count(space) <= channels) return space;
  }
  return channels >= 3 ? ColorSpace::rgb : ColorSpace::gray;
}

// Bands that the caller picks are false colour, whatever the file's own colours are.
Appearance from_bands(const Header& header, const ColorOptions& options) {
  if (options.bands.size() > 4) {
    fail(Code::bad_request, "at most four components can be shown, not ", options.bands.size());
  }
  for (const u32 band : options.bands) {
    if (band >= header.channels.size()) {
      fail(Code::bad_request, "there is no component ", band, ": the picture has ", header.channels.size(),
           ", counted from 0");
    }
  }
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
  const std::size_t colors = color_count(appearance.space);
  // Where nothing is stated, a single spare channel of the same size is taken for alpha.
  const Channel& last = header.channels.back();
  if (header.channels.size() == colors + 1 && last.role == Channel::Role::unstated && !appearance.alpha &&
      same_sampling(last, header.channels[0])) {
    appearance.alpha = u32(colors);
  }
  appearance.colors.resize(colors);
  return appearance;
}

}  // namespace

YcbcrCoding usual_video_coding(u32 height) {
  constexpr u32 kTallestSd = 576;
  return {height > kTallestSd ? YcbcrCoding::Matrix::bt709 : YcbcrCoding::Matrix::bt601, false};
}

ColorSpace stated_color_space(const Header& header, bool color_transform) {
  // Kakadu labels subsampled YCbCr as sRGB, so that label yields to the subsampling.
  const bool subsampled = has_subsampled_chroma(header.channels);
  if (header.color_space != ColorSpace::unknown && !(header.color_space == ColorSpace::rgb && subsampled)) {
    return header.color_space;
  }
  if (header.channels.size() < 3) return ColorSpace::unknown;
  if (subsampled) return ColorSpace::ycbcr;
  if (is_cinema_profile(header.profile)) return ColorSpace::xyz;
  return color_transform ? ColorSpace::rgb : ColorSpace::unknown;
}

Appearance choose_appearance(const Header& header, const ColorOptions& options) {
  Appearance appearance = options.bands.empty() ? from_file(header, options) : from_bands(header, options);
  if (appearance.space == ColorSpace::cmyk) appearance.alpha.reset();
  appearance.ycbcr =
      header.ycbcr.value_or(options.fallback_ycbcr.value_or(usual_video_coding(header.size.height)));
  return appearance;
}

}  // namespace jp2cuda
