// Cuts the input buffers into codestreams, whether they hold one each, several, or arbitrary chunks.
#pragma once

#include <deque>
#include <vector>

#include "gst/common/warnings.h"
#include "gst/input/gather_buffer.h"
#include "gst/input/picture.h"

namespace jp2cuda::gst {

// A JP2 file or a codestream; or a run of junk, which then fails to open like any other bad frame.
struct Unit {
  Coded coded;
  // The time, flags and metadata of the buffer that it starts in, if it is the first there.
  Owned<GstBuffer> stamp;
  bool junk = false;
  bool ends_frame = false;  // its last buffer has the marker flag
};

// The most bytes that the file of a picture with this header is likely to have.
std::uint64_t plausible_length(const Image& image);

class Splitter {
 public:
  // A picture is cut off once it is longer than `max_memory`, and than its header can account for or the host
  // can hold.
  Splitter(GstElement* element, std::uint64_t max_memory)
      : max_memory_(max_memory), junk_warnings_(element) {}

  // Where pictures that span buffers are gathered, once one has shown how large they are.
  void set_allocator(GstAllocator* allocator);
  GstAllocator* allocator() const { return allocator_.get(); }
  std::size_t pending_bytes() const { return pending_.size(); }

  // `timed` says that the buffers come in a TIME segment, where they tend to be whole frames.
  std::vector<Unit> push(Owned<GstBuffer> buffer, bool timed);

  // Upstream has sent only whole frames so far, and now part of one: a damaged frame, or a first chunk.
  bool holds_short_frame() const { return sends_whole_frames() && is_within_picture(); }
  bool is_within_picture() const { return sniff(pending_) != FileKind::unknown; }

  // Gives up waiting for the rest of a picture.
  std::vector<Unit> finish();

  void reset();

 private:
  struct Stamp {
    guint64 offset;
    Owned<GstBuffer> buffer;
  };

  bool sends_whole_frames() const { return seen_whole_frame_ && !seen_chunks_; }
  bool ends_pending_picture(FileKind next) const;
  bool is_overlong();
  void append(std::shared_ptr<const void> owner, Bytes bytes);
  void cut(bool at_end, std::vector<Unit>& units);
  void consume(std::size_t count);
  void note_junk(Bytes bytes);
  void end_junk(std::vector<Unit>& units, bool at_end);
  Owned<GstBuffer> take_stamp();

  Framer framer_;
  Bytes pending_;
  std::shared_ptr<const void> owner_;  // of the pending bytes: an input buffer, or `gathered_`
  std::shared_ptr<GatherBuffer> gathered_;
  Owned<GstAllocator> allocator_;
  std::size_t last_gathered_ = 0;  // the size that the last gathered picture came to
  std::uint64_t max_memory_;
  std::uint64_t max_length_ = 0;  // of the pending picture, once it has been worked out
  guint64 offset_ = 0;            // of the pending bytes in the stream
  guint64 flagged_end_ = 0;       // of the last buffer that was flagged CORRUPTED
  std::deque<Stamp> stamps_;

  std::vector<std::uint8_t> junk_head_;
  guint64 junk_bytes_ = 0;     // not counting zeros, which are padding
  bool dropped_junk_ = false;  // since the last picture
  Warnings junk_warnings_;
  bool seen_picture_ = false;
  bool seen_whole_frame_ = false;
  bool seen_chunks_ = false;
  bool gave_up_ = false;  // on the last picture, of which more may yet come
};

}  // namespace jp2cuda::gst
