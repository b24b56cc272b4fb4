#include "gst/memory/host_pool.h"

#include "gst/memory/pinned_allocator.h"

namespace jp2cuda::gst {
namespace {

struct GstJp2CudaHostPool {
  GstBufferPool parent;
  Decoder* decoder;
  GstVideoInfo info;
  bool padded;
};

using GstJp2CudaHostPoolClass = GstBufferPoolClass;

G_DEFINE_TYPE(GstJp2CudaHostPool, host_pool, GST_TYPE_BUFFER_POOL)

bool is_padded(const OutputCaps& output) {
  const Size size{std::uint32_t(output.info.width), std::uint32_t(output.info.height)};
  const Result<std::vector<PlaneSize>> planes = plane_sizes({size, {}}, output.color.layout);
  if (!planes.ok()) return true;
  std::size_t written = 0;
  for (const PlaneSize& plane : *planes) written += plane.row_bytes * plane.rows;
  return written != output.info.size;
}

GstBuffer* new_frame(Decoder& decoder, GstVideoInfo info, bool padded) {
  GstMemory* memory = new_pinned_memory(decoder, info.size);
  if (!memory) return nullptr;
  GstBuffer* buffer = gst_buffer_new();
  gst_buffer_append_memory(buffer, memory);
  // The decoder writes no padding, and a sink may write it to a file.
  if (padded) gst_buffer_memset(buffer, 0, 0, info.size);
  const GstVideoFormatInfo* format = info.finfo;
  gst_buffer_add_video_meta_full(buffer, GST_VIDEO_FRAME_FLAG_NONE, format->format, info.width, info.height,
                                 format->n_planes, info.offset, info.stride);
  return buffer;
}

GstFlowReturn allocate_buffer(GstBufferPool* pool, GstBuffer** buffer,
                              GstBufferPoolAcquireParams* /*params*/) {
  const auto* self = reinterpret_cast<GstJp2CudaHostPool*>(pool);
  *buffer = new_frame(*self->decoder, self->info, self->padded);
  return *buffer ? GST_FLOW_OK : GST_FLOW_ERROR;
}

void host_pool_class_init(GstJp2CudaHostPoolClass* type) { type->alloc_buffer = allocate_buffer; }

void host_pool_init(GstJp2CudaHostPool* /*self*/) {}

}  // namespace

Owned<GstBuffer> new_host_frame(Decoder& decoder, const OutputCaps& output) {
  return Owned<GstBuffer>(new_frame(decoder, output.info, is_padded(output)));
}

Owned<GstBufferPool> new_host_pool(Decoder& decoder, const OutputCaps& output) {
  auto* pool =
      static_cast<GstJp2CudaHostPool*>(gst_object_ref_sink(g_object_new(host_pool_get_type(), nullptr)));
  pool->decoder = &decoder;
  pool->info = output.info;
  pool->padded = is_padded(output);
  return Owned<GstBufferPool>(&pool->parent);
}

}  // namespace jp2cuda::gst
