// Finds where pictures start and end in a run of files, boxes and codestreams: the work behind Framer.
#pragma once

#include "core/boxes/box_header.h"
#include "jp2cuda/framer.h"

namespace jp2cuda {

// Each state looks at `at_`, and either moves on, makes a cut, or returns false to wait for more bytes.
class PictureWalk {
 public:
  // As Framer::next.
  std::optional<Framer::Cut> next(ByteWindow& pending, bool at_end);

  // Steps taken and header bytes searched so far. Unless false starts overlap, it follows the data's length.
  u64 work() const { return work_; }

 private:
  enum class State { searching, leading_boxes, header, tile_part_data, trailing_boxes };

  // What becomes of the boxes after the first codestream.
  enum class Trailer {
    none,      // it is not in a file
    skipped,   // JP2: the picture ends with its codestream
    arrived,   // JPX: the picture takes them in, but does not wait to learn whether another follows
    required,  // JPM, and JPX with fragments: the picture is the whole file
  };

  bool step();
  bool search();
  bool read_leading_box();
  bool read_marker();
  bool find_tile_part_end();
  bool skip_box_padding();
  bool read_trailing_box();

  bool end_damaged_picture();
  bool end_codestream(u64 end);
  bool end_picture(u64 end);
  bool end_file(u64 end);

  std::optional<u64> overrun_codestream();
  u64 size() const { return bytes_->size(); }
  u64 settled() const;

  ByteWindow* bytes_ = nullptr;
  bool at_end_ = false;
  std::optional<Framer::Cut> cut_;
  u64 work_ = 0;

  State state_ = State::searching;
  Trailer trailer_ = Trailer::none;
  u64 at_ = 0;
  u64 scanned_ = 0;      // no picture starts, and no tile-part ends, between the last checked marker and here
  u64 claimed_end_ = 0;  // of the current tile-part, by its Psot
  u64 box_end_ = 0;      // of the codestream's box; 0 if it does not say, or has been passed
};

}  // namespace jp2cuda
