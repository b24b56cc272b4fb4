#include "core/media/uuid.h"

namespace jp2cuda::media {
namespace {

constexpr std::string_view kHexDigits = "0123456789abcdef";

}  // namespace

std::optional<Uuid> parse_uuid(std::string_view text) {
  constexpr std::string_view kPrefix = "urn:uuid:";
  std::string digits = lower_case(text);
  if (digits.starts_with(kPrefix)) digits.erase(0, kPrefix.size());
  std::erase(digits, '-');
  Uuid id{};
  if (digits.size() != 2 * id.size() || digits.find_first_not_of(kHexDigits) != digits.npos) {
    return std::nullopt;
  }
  for (std::size_t i = 0; i < digits.size(); ++i) id[i / 2] = u8(id[i / 2] << 4 | kHexDigits.find(digits[i]));
  return id;
}

std::string to_string(const Uuid& id) {
  std::string text;
  for (std::size_t i = 0; i < id.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += {kHexDigits[id[i] >> 4], kHexDigits[id[i] & 15]};
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

}  // namespace jp2cuda::media
