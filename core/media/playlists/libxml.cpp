// The functions of xml.h that call libxml2.
#include <libxml/parser.h>
#include <libxml/uri.h>

#include <mutex>

#include "core/media/playlists/xml.h"

namespace jp2cuda::media {
namespace {

constexpr int kParserOptions = XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING;

using Parser = std::unique_ptr<xmlParserCtxt, void (*)(xmlParserCtxt*)>;
using Document = std::unique_ptr<xmlDoc, void (*)(xmlDoc*)>;

Parser new_parser(void* user) {
  static std::once_flag initialised;
  std::call_once(initialised, xmlInitParser);
  Parser parser(xmlNewParserCtxt(), xmlFreeParserCtxt);
  if (!parser) throw std::bad_alloc();
  parser->_private = user;
  return parser;
}

std::string string_of(const xmlChar* text) { return text ? reinterpret_cast<const char*>(text) : ""; }

// XML allows nothing before its declaration, but editors leave blank lines there.
Document run(const Parser& parser, Bytes bytes) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  text.remove_prefix(std::min(text.find_first_not_of(kXmlSpace), text.size()));
  return {xmlCtxtReadMemory(parser.get(), text.data(), int(text.size()), nullptr, nullptr, kParserOptions),
          xmlFreeDoc};
}

// A handler that keeps a name in the parser's string, and stops it.
template <class... Rest>
void stop_at_name(void* context, const xmlChar* name, Rest... /*rest*/) {
  auto* parser = static_cast<xmlParserCtxt*>(context);
  *static_cast<std::optional<std::string>*>(parser->_private) = string_of(name);
  xmlStopParser(parser);
}

XmlElement::Node copy_of(const xmlNode* element) {
  XmlElement::Node node{.name = string_of(element->name), .line = xmlGetLineNo(element)};
  for (const xmlAttr* each = element->properties; each; each = each->next) {
    node.attributes.emplace(string_of(each->name), each->children ? string_of(each->children->content) : "");
  }
  for (const xmlNode* child = element->children; child; child = child->next) {
    if (child->type == XML_ELEMENT_NODE) node.children.push_back(copy_of(child));
    if (child->type == XML_TEXT_NODE || child->type == XML_CDATA_SECTION_NODE) {
      node.text += string_of(child->content);
    }
  }
  return node;
}

}  // namespace

// The parser is stopped at a DOCTYPE, so no entity is ever declared. It limits the nesting itself.
XmlElement parse_xml(Bytes text) {
  std::optional<std::string> doctype;
  const Parser parser = new_parser(&doctype);
  parser->sax->internalSubset = stop_at_name;
  const Document document = run(parser, text);
  if (doctype) fail(Code::unsupported, "the XML has a DOCTYPE, which is not read");
  if (const xmlNode* root = xmlDocGetRootElement(document.get())) {
    return XmlElement(std::make_shared<const XmlElement::Node>(copy_of(root)));
  }
  const xmlError* error = xmlCtxtGetLastError(parser.get());
  if (!error || !error->message) fail(Code::invalid, "not XML");
  fail(Code::invalid, "line ", error->line, ": not well-formed XML: ", trimmed(error->message));
}

// The parser is stopped at the first tag, or at a DOCTYPE, which names the root too. So it does not matter
// that the rest is cut off, or is not well-formed.
std::string root_name(Bytes head) {
  std::optional<std::string> name;
  const Parser parser = new_parser(&name);
  parser->sax->internalSubset = stop_at_name;
  parser->sax->startElementNs = stop_at_name;
  run(parser, head);
  return name ? name->substr(name->find(':') + 1) : "";
}

std::string unescape_uri(const std::string& uri) {
  const std::unique_ptr<char, xmlFreeFunc> text(xmlURIUnescapeString(uri.c_str(), 0, nullptr), xmlFree);
  return text ? text.get() : uri;
}

}  // namespace jp2cuda::media
