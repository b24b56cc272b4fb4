// Where the pictures of a source lie: in one file, in several that are joined end to end, or in a NITF
// file's segments.
#pragma once

#include "core/boxes/container.h"
#include "core/image/nitf.h"

namespace jp2cuda {

// All of them, found in one walk.
class PictureList {
 public:
  struct Found {
    FileLayout layout;
    const FileMetadata* metadata = nullptr;  // unless it is the first of its file
  };

  explicit PictureList(const ByteSource& source);

  u32 count() const { return count_; }
  u64 junk_bytes() const { return junk_bytes_; }
  const std::optional<NitfImages>& nitf() const { return nitf_; }
  Found find(const ByteSource& source, u32 index) const;

 private:
  struct Contents {
    FileLayout layout;
    std::vector<PictureBoxes> pictures;
    FileMetadata metadata;
  };

  struct File {
    ByteRange range;
    u32 first_picture;
    std::unique_ptr<Contents> contents;  // if it has several pictures
  };

  bool add_file(const ByteSource& source, const ByteRange& range);

  std::vector<File> files_;
  u32 count_ = 0;
  u64 junk_bytes_ = 0;
  std::optional<NitfImages> nitf_;
};

}  // namespace jp2cuda
