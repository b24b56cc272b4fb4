#include "core/cli/color_options.h"

#include <strings.h>

#include <algorithm>

#include "core/cli/numbers.h"

namespace jp2cuda::cli {
namespace {

std::vector<std::uint32_t> parse_components(std::string_view text) {
  std::vector<std::uint32_t> bands;
  for (std::size_t begin = 0, end = 0; end < text.size() || bands.empty(); begin = end + 1) {
    end = std::min(text.find(',', begin), text.size());
    bands.push_back(parse_number<std::uint32_t>(text.substr(begin, end - begin), "--components"));
  }
  if (bands.size() > 4) throw UsageError("--components takes at most four bands");
  return bands;
}

bool is_word(const std::string& text, const char* word) { return strcasecmp(text.c_str(), word) == 0; }

// Empty for "auto".
template <class T>
std::optional<T> parse_choice(const std::string& text, const std::string& option,
                              std::initializer_list<std::pair<const char*, T>> choices) {
  if (is_word(text, "auto")) return std::nullopt;
  std::string names = "auto";
  for (const auto& choice : choices) {
    if (is_word(text, choice.first)) return choice.second;
    names.append(&choice + 1 == choices.end() ? " or " : ", ").append(choice.first);
  }
  throw UsageError(option + " takes " + names + ", not '" + text + "'");
}

ColorSpace parse_color_space(const std::string& text) {
  using enum ColorSpace;
  return parse_choice<ColorSpace>(text, "--color-space",
                                  {{"gray", gray}, {"rgb", rgb}, {"ycbcr", ycbcr}, {"xyz", xyz}})
      .value_or(unknown);
}

std::optional<bool> parse_range(const std::string& text) {
  return parse_choice<bool>(text, "--range", {{"full", true}, {"limited", false}});
}

std::optional<YcbcrCoding::Matrix> parse_matrix(const std::string& text) {
  using enum YcbcrCoding::Matrix;
  return parse_choice<YcbcrCoding::Matrix>(text, "--matrix",
                                           {{"bt601", bt601}, {"bt709", bt709}, {"bt2020", bt2020}});
}

bool parse_boolean(const std::string& text, const std::string& option) {
  for (const auto& [yes, no] : {std::pair("true", "false"), {"yes", "no"}, {"on", "off"}, {"1", "0"}}) {
    if (is_word(text, yes) || is_word(text, no)) return is_word(text, yes);
  }
  throw UsageError(option + " takes true or false, not '" + text + "'");
}

}  // namespace

void set_color_option(ColorOption option, const std::string& value, Options& options) {
  ColorContext& context = options.color;
  switch (option) {
    case kComponents: context.options.bands = parse_components(value); break;
    case kColorSpace: context.options.forced = parse_color_space(value); break;
    case kRange: context.forced.full_range = parse_range(value); break;
    case kMatrix: context.forced.matrix = parse_matrix(value); break;
    case kColorManagement: context.manage = parse_boolean(value, "--color-management"); break;
    case kAdaptCinemaWhite: context.adapt_cinema_white = true; break;
  }
}

bool changes_colors(const Options& options) {
  const ColorContext& color = options.color;
  return !color.options.bands.empty() || color.options.forced != ColorSpace::unknown || color.forced.matrix ||
         color.forced.full_range.has_value() || color.adapt_cinema_white;
}

}  // namespace jp2cuda::cli
