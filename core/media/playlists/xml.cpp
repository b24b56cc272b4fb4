#include "core/media/playlists/xml.h"

#include <libxml/parser.h>

#include <charconv>
#include <mutex>

#include "core/media/bounds.h"

namespace jp2cuda::media {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string_view chars_of(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

// XML allows nothing before its declaration, but editors leave blank lines there.
std::string_view from_first_markup(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return text.substr(std::min(text.find_first_not_of(kSpace), text.size()));
}

std::optional<u64> whole_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  u64 value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

}  // namespace

std::string_view XmlElement::name() const { return node_ ? reinterpret_cast<const char*>(node_->name) : ""; }

std::string XmlElement::text() const {
  std::string text;
  for (const xmlNode* child = node_ ? node_->children : nullptr; child; child = child->next) {
    if ((child->type == XML_TEXT_NODE || child->type == XML_CDATA_SECTION_NODE) && child->content) {
      text += reinterpret_cast<const char*>(child->content);
    }
  }
  return std::string(trimmed(text));
}

std::string XmlElement::attribute(const char* name) const {
  const std::unique_ptr<xmlChar, xmlFreeFunc> value(xmlGetProp(node_, BAD_CAST name), xmlFree);
  return value ? reinterpret_cast<const char*>(value.get()) : "";
}

XmlElement XmlElement::operator[](std::string_view name) const {
  const std::vector<XmlElement> found = children(name);
  return found.empty() ? XmlElement() : found.front();
}

std::vector<XmlElement> XmlElement::children(std::string_view name) const {
  std::vector<XmlElement> found;
  for (const xmlNode* child = node_ ? node_->children : nullptr; child; child = child->next) {
    if (child->type == XML_ELEMENT_NODE && (name.empty() || XmlElement(child).name() == name)) {
      found.emplace_back(child);
    }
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
  const std::size_t gap = std::min(text.find_first_of(kSpace), text.size());
  const std::optional<Ratio> value = Ratio::of(whole_number(text.substr(0, gap)).value_or(0),
                                               whole_number(trimmed(text.substr(gap))).value_or(0));
  if (element && !value) element.reject("is not two positive numbers");
  return value;
}

// The parser is stopped at a DOCTYPE, so no entity is ever declared. It limits the nesting itself.
XmlDocument::XmlDocument(Bytes text) : document_(nullptr, xmlFreeDoc) {
  static std::once_flag initialised;
  std::call_once(initialised, xmlInitParser);
  const std::unique_ptr<xmlParserCtxt, void (*)(xmlParserCtxt*)> parser(xmlNewParserCtxt(),
                                                                        xmlFreeParserCtxt);
  if (!parser) throw std::bad_alloc();
  bool has_doctype = false;
  parser->_private = &has_doctype;
  parser->sax->internalSubset = [](void* context, const xmlChar*, const xmlChar*, const xmlChar*) {
    auto* stopped = static_cast<xmlParserCtxt*>(context);
    *static_cast<bool*>(stopped->_private) = true;
    xmlStopParser(stopped);
  };
  const std::string_view chars = from_first_markup(chars_of(text));
  document_.reset(xmlCtxtReadMemory(parser.get(), chars.data(), int(chars.size()), nullptr, nullptr,
                                    XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING));
  if (has_doctype) fail(Code::unsupported, "the XML has a DOCTYPE, which is not read");
  if (document_ && root()) return;
  const xmlError* error = xmlCtxtGetLastError(parser.get());
  if (!error || !error->message) fail(Code::invalid, "not XML");
  fail(Code::invalid, "line ", error->line, ": not well-formed XML: ", trimmed(error->message));
}

std::vector<u8> read_xml_file(const std::filesystem::path& path) {
  const File file(path);
  if (file.size() > kMaxXmlBytes) fail(Code::limit, "the XML has more than ", kMaxXmlBytes, " bytes");
  return file.read_up_to(0, file.size());
}

std::string root_name(Bytes head) {
  std::string narrow(chars_of(head));
  if (narrow.starts_with("\xFF\xFE") || narrow.starts_with("\xFE\xFF")) {  // UTF-16
    narrow.erase(0, 2);
    std::erase(narrow, '\0');
  }
  std::string_view text = from_first_markup(narrow);
  while (text.starts_with("<?") || text.starts_with("<!--")) {
    const std::string_view closer = text[1] == '?' ? "?>" : "-->";
    const std::size_t end = text.find(closer);
    if (end == text.npos) return {};
    text = trimmed(text.substr(end + closer.size()));
  }
  constexpr std::string_view kDoctype = "<!DOCTYPE";  // which names the root too
  if (!text.starts_with('<')) return {};
  text = trimmed(text.substr(text.starts_with(kDoctype) ? kDoctype.size() : 1));
  text = text.substr(0, text.find_first_of(" \t\r\n/>["));
  return std::string(text.substr(text.find(':') + 1));
}

}  // namespace jp2cuda::media
