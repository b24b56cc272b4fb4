// XML by libxml2, with no network and no entities. Elements are known by their local names, since the
// namespaces differ between Interop, SMPTE and each year of IMF.
#pragma once

#include <libxml/tree.h>

#include <memory>
#include <vector>

#include "core/media/file.h"
#include "core/media/ratio.h"
#include "core/media/uuid.h"
#include "jp2cuda/image.h"

namespace jp2cuda::media {

// An element, or the lack of one, which has no children and no text.
class XmlElement {
 public:
  explicit XmlElement(const xmlNode* node = nullptr) : node_(node) {}
  explicit operator bool() const { return node_; }

  std::string_view name() const;
  std::string text() const;                       // trimmed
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
    fail(Code::invalid, "line ", xmlGetLineNo(node_), ": ", name(), " ", problem...);
  }

 private:
  const xmlNode* node_;
};

class XmlDocument {
 public:
  explicit XmlDocument(Bytes text);

  XmlElement root() const { return XmlElement(xmlDocGetRootElement(document_.get())); }

 private:
  std::unique_ptr<xmlDoc, void (*)(xmlDoc*)> document_;
};

std::vector<u8> read_xml_file(const std::filesystem::path& path);

// The local name of the root element, from the first bytes of a file. Empty if they are not XML.
std::string root_name(Bytes head);

}  // namespace jp2cuda::media
