#include "gst/cuda_memory.h"

#define GST_USE_UNSTABLE_API
#include <gst/cuda/gstcudabufferpool.h>
#include <gst/cuda/gstcudaloader.h>
#include <gst/cuda/gstcudautils.h>

#include <dlfcn.h>

namespace jp2cuda::gst {
namespace {

// Streams came with GStreamer 1.24. They are looked up, so that a plugin built on 1.22 is right on later ones
// too.
template <class Function>
Function* newer_function(const char* name) {
  Dl_info library{};
  void* handle = dladdr(reinterpret_cast<void*>(&gst_cuda_load_library), &library)
                     ? dlopen(library.dli_fname, RTLD_NOW)
                     : nullptr;
  return handle ? reinterpret_cast<Function*>(dlsym(handle, name)) : nullptr;
}

}  // namespace

const bool CudaMemory::kBuilt = true;
const GstMapFlags CudaMemory::kMapFlag = GstMapFlags(GST_MAP_CUDA);

bool CudaMemory::open(GstElement* element, int device) {
  if (!gst_cuda_load_library()) return false;
  gst_cuda_memory_init_once();
  return gst_cuda_ensure_element_context(element, device, &context_);
}

void CudaMemory::close() { gst_clear_object(&context_); }

void CudaMemory::set_context(GstElement* element, GstContext* context, int device) {
  if (gst_context_has_context_type(context, GST_CUDA_CONTEXT_TYPE)) {
    gst_cuda_handle_set_context(element, context, device, &context_);
  }
}

bool CudaMemory::answer(GstElement* element, GstQuery* query) const {
  return GST_QUERY_TYPE(query) == GST_QUERY_CONTEXT && context_ &&
         gst_cuda_handle_context_query(element, query, context_);
}

void CudaMemory::share_with(Config& config) const {
  config.cuda_context = gst_cuda_context_get_handle(context_);
  config.context_owner = std::shared_ptr<void>(gst_object_ref(context_), gst_object_unref);
}

Owned<GstBufferPool> CudaMemory::new_pool() const {
  return Owned<GstBufferPool>(gst_cuda_buffer_pool_new(context_));
}

bool CudaMemory::can_use(GstBufferPool* pool) const {
  return GST_IS_CUDA_BUFFER_POOL(pool) && GST_CUDA_BUFFER_POOL(pool)->context == context_;
}

void CudaMemory::mend_layout(GstBuffer* buffer) {
  GstVideoMeta* meta = gst_buffer_get_video_meta(buffer);
  if (!meta || meta->n_planes != 3 || meta->stride[2] != meta->stride[0]) return;
  const gsize into_row = meta->offset[2] % meta->stride[2];
  if (into_row == 0) return;
  meta->offset[2] += meta->stride[2] - into_row;
  GST_CUDA_MEMORY_CAST(gst_buffer_peek_memory(buffer, 0))->info.offset[2] = meta->offset[2];
}

void* CudaMemory::stream_of(GstBuffer* buffer) {
  static auto* const get_stream = newer_function<void*(GstMemory*)>("gst_cuda_memory_get_stream");
  static auto* const get_handle = newer_function<void*(void*)>("gst_cuda_stream_get_handle");
  void* stream = get_stream && get_handle ? get_stream(gst_buffer_peek_memory(buffer, 0)) : nullptr;
  return stream ? get_handle(stream) : nullptr;
}

}  // namespace jp2cuda::gst
