#include "core/media/playlists/xml.h"

#include <charconv>

#include "core/media/bounds.h"

namespace jp2cuda::media {
namespace {

std::optional<u64> whole_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  u64 value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kXmlSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kXmlSpace) + 1);
}

std::string XmlElement::attribute(const char* name) const {
  return node_ && node_->attributes.contains(name) ? node_->attributes.at(name) : "";
}

XmlElement XmlElement::operator[](std::string_view name) const {
  const std::vector<XmlElement> found = children(name);
  return found.empty() ? XmlElement() : found.front();
}

std::vector<XmlElement> XmlElement::children(std::string_view name) const {
  std::vector<XmlElement> found;
  if (!node_) return found;
  for (const Node& child : node_->children) {
    if (name.empty() || child.name == name) found.emplace_back(std::shared_ptr<const Node>(node_, &child));
  }
  return found;
}

Uuid XmlElement::uuid(std::string_view child) const {
  const XmlElement element = (*this)[child];
  if (!element) reject("has no ", child);
  const std::optional<Uuid> id = parse_uuid(element.text());
  if (!id) element.reject("is not a UUID");
  return *id;
}

std::optional<u64> XmlElement::number(std::string_view child) const {
  const XmlElement element = (*this)[child];
  const std::optional<u64> value = whole_number(element.text());
  if (element && !value) element.reject("is not a whole number of 0 or more");
  return value;
}

std::optional<Ratio> XmlElement::ratio(std::string_view child) const {
  const XmlElement element = (*this)[child];
  const std::string text = element.text();
  const std::size_t gap = std::min(text.find_first_of(kXmlSpace), text.size());
  const std::optional<Ratio> value = Ratio::of(whole_number(text.substr(0, gap)).value_or(0),
                                               whole_number(trimmed(text.substr(gap))).value_or(0));
  if (element && !value) element.reject("is not two positive numbers");
  return value;
}

std::vector<u8> read_xml_file(const std::filesystem::path& path) {
  const File file(path);
  if (file.size() > kMaxXmlBytes) fail(Code::limit, "the XML has more than ", kMaxXmlBytes, " bytes");
  return file.read_up_to(0, file.size());
}

}  // namespace jp2cuda::media
