// What the boxes around a codestream say about its picture (T.800 Annex I).
#pragma once

#include "core/boxes/channel_boxes.h"
#include "core/boxes/color_box.h"
#include "core/boxes/file_layout.h"

namespace jp2cuda {

// The first XML and UUID boxes of a file, outside its pictures' own headers. A file may have some for each
// picture, so handing them all to each would take quadratic time.
struct FileMetadata {
  static constexpr std::size_t kMaxBoxes = 64;  // of each kind

  static FileMetadata read(const ByteSource& source, FileLayout layout);

  std::vector<Bytes> xml;
  std::vector<UuidBox> uuids;
  std::vector<std::shared_ptr<const void>> fetched;  // see Container
};

struct Container : ChannelBoxes {
  // Puts colour and metadata in the header. `components` is the codestream's number of them. With
  // `metadata`, which must outlive the header, it does not walk the file's boxes.
  static Container read(const ByteSource& source, const FileLayout& layout, std::size_t components,
                        Header& header, std::vector<std::string>& warnings, const FileMetadata* metadata);

  bool is_file = false;  // and not a codestream, bare or in a jp2c box alone
  ColorBoxes color;

  // The bodies that came from a reader. The header's spans point into them.
  std::vector<std::shared_ptr<const void>> fetched;
};

}  // namespace jp2cuda
