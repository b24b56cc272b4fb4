#include <string_view>

#include "gst/common/features.h"
#include "jp2cuda/framer.h"

namespace jp2cuda::gst {
namespace {

// Motion JPEG 2000 starts like a JP2 file too, but has its own brand, and a demuxer.
const char* media_type_of(Bytes head) {
  constexpr std::size_t kBrandOffset = 20;
  const std::string_view brand(reinterpret_cast<const char*>(&head[kBrandOffset]), 4);
  switch (sniff(head)) {
    case FileKind::codestream: return "image/x-jpc";
    case FileKind::jp2:
      return brand == "jph "   ? "image/jph"
             : brand == "jpx " ? "image/jpx"
             : brand == "jp2 " ? "image/jp2"
                               : nullptr;
    default: return nullptr;
  }
}

void find_type(GstTypeFind* find, gpointer /*unused*/) {
  constexpr guint kHeadBytes = 64;
  const guint8* head = gst_type_find_peek(find, 0, kHeadBytes);
  if (const char* type = head ? media_type_of({head, kHeadBytes}) : nullptr) {
    gst_type_find_suggest_empty_simple(find, GST_TYPE_FIND_MAXIMUM, type);
  }
}

}  // namespace

// It goes first: others take some of these files for QuickTime, or guess wildly at their data.
bool register_typefinder(GstPlugin* plugin) {
  const Owned<GstCaps> caps(gst_caps_from_string("image/x-jpc; image/jp2; image/jph; image/jpx"));
  GST_MINI_OBJECT_FLAG_SET(caps.get(), GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  return gst_type_find_register(plugin, "jp2cuda-typefind", GST_RANK_PRIMARY + 1, find_type,
                                "j2c,j2k,jpc,jhc,jp2,jph,jpx,jpf", caps.get(), nullptr, nullptr);
}

}  // namespace jp2cuda::gst
