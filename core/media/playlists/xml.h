// XML by libxml2, with no network and no entities. Elements are known by their local names, since the
// namespaces differ between Interop, SMPTE and each year of IMF.
#pragma once

#include <map>
#include <vector>

#include "core/media/file.h"
#include "core/media/ratio.h"
#include "core/media/uuid.h"
#include "jp2cuda/image.h"

namespace jp2cuda::media {

constexpr std::string_view kXmlSpace = " \t\r\n";
std::string_view trimmed(std::string_view text);

// An element, or the lack of one, which has no children and no text. It keeps its document.
class XmlElement {
 public:
  struct Node {
    std::string name;
    std::string text;
    std::map<std::string, std::string> attributes;
    std::vector<Node> children;
    long line = 0;
  };

  explicit XmlElement(std::shared_ptr<const Node> node = nullptr) : node_(std::move(node)) {}
  explicit operator bool() const { return node_ != nullptr; }

  std::string_view name() const { return node_ ? std::string_view(node_->name) : ""; }
  std::string text() const { return node_ ? std::string(trimmed(node_->text)) : ""; }
  std::string attribute(const char* name) const;  // empty if it has none

  // The first child of that name.
  XmlElement operator[](std::string_view name) const;

  // All of them, if the name is empty.
  std::vector<XmlElement> children(std::string_view name = {}) const;

  // A child's value. These throw if it is malformed, and uuid() also if it is missing.
  Uuid uuid(std::string_view child) const;
  std::optional<u64> number(std::string_view child) const;
  std::optional<Ratio> ratio(std::string_view child) const;

  template <class... Parts>
  [[noreturn]] void reject(const Parts&... problem) const {
    fail(Code::invalid, "line ", node_ ? node_->line : 0, ": ", name(), " ", problem...);
  }

 private:
  std::shared_ptr<const Node> node_;
};

std::vector<u8> read_xml_file(const std::filesystem::path& path);

// The root element.
XmlElement parse_xml(Bytes text);

// Its local name, from the first bytes of a file. Empty if they are not XML.
std::string root_name(Bytes head);

std::string unescape_uri(const std::string& uri);

}  // namespace jp2cuda::media
