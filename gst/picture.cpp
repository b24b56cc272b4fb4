#include "gst/picture.h"

namespace jp2cuda::gst {
namespace {

using Shared = std::shared_ptr<const Picture>;

GQuark picture_quark() { return g_quark_from_static_string("jp2cuda-picture"); }

}  // namespace

void attach_picture(GstBuffer* carrier, Shared picture) {
  gst_mini_object_set_qdata(GST_MINI_OBJECT(carrier), picture_quark(), new Shared(std::move(picture)),
                            [](gpointer held) { delete static_cast<Shared*>(held); });
}

Shared picture_on(GstBuffer* carrier) {
  const auto* held =
      static_cast<const Shared*>(gst_mini_object_get_qdata(GST_MINI_OBJECT(carrier), picture_quark()));
  return held ? *held : nullptr;
}

}  // namespace jp2cuda::gst
