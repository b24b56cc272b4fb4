#include "gst/host_pool.h"

#include <cstring>

namespace jp2cuda::gst {
namespace {

struct GstJp2CudaHostPool {
  GstBufferPool parent;
  Decoder* decoder;
  GstVideoInfo info;
};

struct GstJp2CudaHostPoolClass {
  GstBufferPoolClass parent;
};

G_DEFINE_TYPE(GstJp2CudaHostPool, host_pool, GST_TYPE_BUFFER_POOL)

GstFlowReturn allocate_buffer(GstBufferPool* pool, GstBuffer** buffer,
                              GstBufferPoolAcquireParams* /*params*/) {
  using Held = std::shared_ptr<std::uint8_t>;
  auto* self = reinterpret_cast<GstJp2CudaHostPool*>(pool);
  GstVideoInfo& info = self->info;
  const Result<Held> memory = self->decoder->allocate_host(info.size);
  if (!memory.ok()) {
    GST_WARNING_OBJECT(pool, "%s", memory.status().message.c_str());
    return GST_FLOW_ERROR;
  }
  // Rows may be padded, and a sink may write the padding to a file.
  const GstVideoFormatInfo* format = info.finfo;
  if (info.width % 8 != 0 || (info.height % 4 != 0 && GST_VIDEO_FORMAT_INFO_H_SUB(format, 1) > 0)) {
    std::memset(memory->get(), 0, info.size);
  }
  *buffer =
      gst_buffer_new_wrapped_full(GstMemoryFlags(0), memory->get(), info.size, 0, info.size,
                                  new Held(*memory), [](gpointer held) { delete static_cast<Held*>(held); });
  gst_buffer_add_video_meta_full(*buffer, GST_VIDEO_FRAME_FLAG_NONE, format->format, info.width, info.height,
                                 format->n_planes, info.offset, info.stride);
  return GST_FLOW_OK;
}

void host_pool_class_init(GstJp2CudaHostPoolClass* type) { type->parent.alloc_buffer = allocate_buffer; }

void host_pool_init(GstJp2CudaHostPool* /*self*/) {}

}  // namespace

Owned<GstBufferPool> new_host_pool(Decoder& decoder, const GstVideoInfo& info) {
  auto* pool =
      static_cast<GstJp2CudaHostPool*>(gst_object_ref_sink(g_object_new(host_pool_get_type(), nullptr)));
  pool->decoder = &decoder;
  pool->info = info;
  return Owned<GstBufferPool>(&pool->parent);
}

}  // namespace jp2cuda::gst
