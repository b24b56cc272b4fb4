// A world file: six numbers that place the centre of a picture's first pixel, and name no coordinate system.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <fstream>

#include "core/cli/errors.h"
#include "core/cli/geo/georeferencing.h"

namespace jp2cuda::cli {
namespace {

// That of scene.jp2 is scene.j2w, scene.jp2w or scene.wld, with the suffix in either case.
std::optional<Path> find_world_file(const Path& picture) {
  const std::string own = suffix_of(picture);
  if (own.empty()) return std::nullopt;
  for (std::string suffix :
       {std::string{own.front(), own.back(), 'w'}, own + 'w', std::string("j2w"), std::string("wld")}) {
    for (const auto to_case : {::tolower, ::toupper}) {
      std::ranges::transform(suffix, suffix.begin(), to_case);
      Path file = Path(picture).replace_extension(suffix);
      if (std::error_code ignored; std::filesystem::is_regular_file(file, ignored)) return file;
    }
  }
  return std::nullopt;
}

// Writers in some countries use a decimal comma.
double parse_term(std::string word, const Path& file) {
  const std::string written = word;
  std::ranges::replace(word, ',', '.');
  double value = 0;
  const char* const end = word.data() + word.size();
  const auto [stop, error] = std::from_chars(word.data() + word.starts_with('+'), end, value);
  if (error != std::errc() || stop != end || !std::isfinite(value)) {
    fail(Code::invalid, file.string(), " has '", written, "' in place of a number in plain ASCII");
  }
  return value;
}

}  // namespace

std::optional<Georeferencing> read_world_file(const Path& picture) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  constexpr std::streamsize kMaxWordBytes = 64;
  const std::optional<Path> file = find_world_file(picture);
  if (!file) return std::nullopt;
  std::ifstream in(*file);
  if (!in) fail(Code::read_failed, file->string(), " cannot be read");
  std::array<double, 6> terms{};
  for (double& term : terms) {
    std::string word;
    in.width(kMaxWordBytes);
    if (!(in >> word)) fail(Code::invalid, file->string(), " has fewer than six numbers");
    term = parse_term(word.substr(word.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0), *file);
  }
  const auto [xx, yx, xy, yy, x0, y0] = terms;
  if (xx * yy == xy * yx) fail(Code::invalid, file->string(), " gives pixels of no size");
  return Georeferencing{.source = "world file", .transform = {{x0, xx, xy, y0, yx, yy}}}.moved(-0.5, -0.5, 1);
}

}  // namespace jp2cuda::cli
