// Which boxes of one JP2, JPX or JPM file belong to one of its pictures. Only the boxes' headers and the
// tables that point at codestreams are read.
#pragma once

#include <vector>

#include "core/boxes/box_header.h"

namespace jp2cuda {

// Offsets count from the start of the source. A box that the file lacks has an empty range.
struct PictureBoxes {
  // The page of a JPM file that a picture is an object of.
  struct Page {
    u32 number = 0;
    std::optional<Size> size;  // only if the picture is the page's one image, upright and with no mask
  };

  std::optional<ByteRange> codestream;  // it may go on past EOC
  ByteRange codestream_header;          // the bodies of the picture's jpch box,
  ByteRange layer_header;               // and of its jplh box or its JPM object's jp2h box
  std::optional<Page> page;
};

// A file, and the picture at `index`.
struct FileLayout : PictureBoxes {
  // Throws only if the bytes do not start as JPEG 2000, or cannot be read. A bare codestream is a file with
  // no boxes. It gives the first picture. With `all`, the pictures of a file that has boxes go there instead.
  static FileLayout scan(const ByteSource& source, const ByteRange& file,
                         std::vector<PictureBoxes>* all = nullptr);

  // Throws, with the cause, if the file has no picture or this one cannot be reached.
  ByteRange require_codestream() const;

  bool is_jpm() const { return brand == box_type("jpm "); }

  // A JPM file's own header is a thumbnail's.
  ByteRange default_header() const { return page ? ByteRange{} : file_header; }

  ByteRange file;
  u32 brand = 0;
  u32 picture_count = 0;
  ByteRange boxes;                 // the top-level boxes that make sense
  bool fills_file = false;         // their lengths are borne out, and leave no room for another file
  std::optional<u64> invalid_box;  // the offset of one that is shorter than its header

  ByteRange file_header;  // the body of its jp2h box
  u32 index = 0;
};

// Where a scan puts what it finds of a picture. Null if that one is not wanted. It lasts until the next call.
PictureBoxes* boxes_of_picture(u32 number, FileLayout& layout, std::vector<PictureBoxes>* all);

// The codestream that a Fragment Table box lists (T.801 Annex M), if it lies in one run within the file.
std::optional<ByteRange> joined_fragments(ByteWindow& bytes, const ByteRange& file, const Box& table);

}  // namespace jp2cuda
