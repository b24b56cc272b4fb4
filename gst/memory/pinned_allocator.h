// An allocator for input, whose memory the GPU reads with no copy on the host.
#pragma once

#include "gst/common/handles.h"
#include "jp2cuda/decoder.h"

namespace jp2cuda::gst {

// The GstAllocator and its memory may outlive this object and the decoder. It gives ordinary memory from then
// on, as it does for small blocks and whenever pinned memory cannot be had.
class PinnedAllocator {
 public:
  PinnedAllocator(Decoder& decoder, std::uint64_t max_memory);
  ~PinnedAllocator();
  PinnedAllocator(const PinnedAllocator&) = delete;
  PinnedAllocator& operator=(const PinnedAllocator&) = delete;

  // Null on the CPU backend, which gains nothing by it.
  GstAllocator* get() const { return allocator_.get(); }

  // Asks a decoder downstream of a source pad for its own. Null if there is none. The query is not
  // serialized, since one that is would not be safe behind a buffer: see base_adapter.h.
  static Owned<GstAllocator> offered_to(GstPad* source);

  // False unless it is that query.
  bool answer(GstQuery* query) const;

 private:
  Owned<GstAllocator> allocator_;
};

// Null if the decoder has no memory to give.
GstMemory* new_pinned_memory(Decoder& decoder, std::size_t size);

}  // namespace jp2cuda::gst
