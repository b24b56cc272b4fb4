#include <algorithm>
#include <bit>

#include "core/base/error.h"

namespace jp2cuda {
namespace {

// Controls, and what breaks a line or turns its direction round.
bool is_control(char32_t c) {
  return c < ' ' || (c >= 0x7F && c <= 0x9F) || (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

// The length of the character that starts the text. 0 unless it is well-formed (RFC 3629) and printable.
std::size_t printable_length(std::span<const char> text) {
  constexpr char32_t kLeastOfLength[] = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text.front());
  const auto length = std::size_t(std::countl_one(lead));
  if (length == 0) return is_control(lead) ? 0 : 1;
  if (length == 1 || length > std::min<std::size_t>(text.size(), 4)) return 0;
  char32_t c = lead & (0x7FU >> length);
  for (const char next : text.subspan(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
    c = c << 6 | (next & 0x3F);
  }
  const bool is_valid = c >= kLeastOfLength[length] && c <= 0x10FFFF && (c < 0xD800 || c > 0xDFFF);
  return is_valid && !is_control(c) ? length : 0;
}

}  // namespace

void make_printable(std::span<char> text) noexcept {
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    if (length == 0) text.front() = '?';
    text = text.subspan(std::max<std::size_t>(length, 1));
  }
}

std::string printable(std::string_view text) {
  std::string copy(text);
  make_printable(copy);
  return copy;
}

}  // namespace jp2cuda
