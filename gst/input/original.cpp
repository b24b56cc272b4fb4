#include "gst/input/original.h"

namespace jp2cuda::gst {
namespace {

// It hangs on the memory of the codestream, which is read-only: whoever changes a byte gets a copy without
// it.
struct Original {
  Coded coded;
  std::size_t buffer_size;
};

GQuark original_quark() {
  static const GQuark kQuark = g_quark_from_static_string("jp2cuda-original");
  return kQuark;
}

}  // namespace

void append_original(GstBuffer* buffer, const Coded& coded, Bytes body) {
  auto* original = new Original{coded, gst_buffer_get_size(buffer) + body.size()};
  GstMemory* memory = gst_memory_new_wrapped(GST_MEMORY_FLAG_READONLY, const_cast<std::uint8_t*>(body.data()),
                                             body.size(), 0, body.size(), original, destroy<Original>);
  gst_mini_object_set_qdata(GST_MINI_OBJECT(memory), original_quark(), original, nullptr);
  gst_buffer_append_memory(buffer, memory);
}

const Coded* original_of(GstBuffer* buffer) {
  const guint count = gst_buffer_n_memory(buffer);
  if (count == 0) return nullptr;
  GstMemory* last = gst_buffer_peek_memory(buffer, count - 1);
  const auto* original =
      static_cast<const Original*>(gst_mini_object_get_qdata(GST_MINI_OBJECT(last), original_quark()));
  return original && original->buffer_size == gst_buffer_get_size(buffer) ? &original->coded : nullptr;
}

}  // namespace jp2cuda::gst
