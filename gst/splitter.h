// Cuts the input buffers into codestreams, whether they hold one each, several, or arbitrary chunks.
#pragma once

#include <deque>
#include <vector>

#include "gst/handles.h"
#include "jp2cuda/jp2cuda.h"

namespace jp2cuda::gst {

// A JP2 file or a codestream; or a run of junk, which then fails to open like any other bad frame.
struct Unit {
  Result<Image> image;
  // The time, flags and metadata of the buffer that it starts in, if it is the first there.
  Owned<GstBuffer> stamp;
  bool junk = false;
  bool ends_frame = false;  // its last buffer has the marker flag
};

class Splitter {
 public:
  // `timed` says that the buffers come in a TIME segment, where they tend to be whole frames.
  std::vector<Unit> push(Owned<GstBuffer> buffer, bool timed);

  // Gives up waiting for the rest of a picture.
  std::vector<Unit> finish();

  void reset();

  // A picture that grows past this is cut off there.
  void set_limit(std::size_t bytes) { limit_ = bytes; }

 private:
  class Gathered;

  struct Stamp {
    guint64 offset;
    Owned<GstBuffer> buffer;
  };

  void append(std::shared_ptr<const void> owner, Bytes bytes);
  void cut(bool at_end, std::vector<Unit>& units);
  void consume(std::size_t count);
  void note_junk(Bytes bytes);
  void end_junk(std::vector<Unit>& units, bool at_end);
  Owned<GstBuffer> take_stamp();

  Framer framer_;
  Bytes pending_;
  std::shared_ptr<const void> owner_;  // of the pending bytes: an input buffer, or `gathered_`
  std::shared_ptr<Gathered> gathered_;
  std::size_t limit_ = 0;
  guint64 offset_ = 0;  // of the pending bytes in the stream
  std::deque<Stamp> stamps_;

  std::vector<std::uint8_t> junk_head_;
  guint64 junk_bytes_ = 0;  // not counting zeros, which are padding
  bool seen_picture_ = false;
  bool seen_whole_frame_ = false;
  bool seen_chunks_ = false;
};

}  // namespace jp2cuda::gst
