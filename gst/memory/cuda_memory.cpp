#include "gst/memory/cuda_memory.h"

#define GST_USE_UNSTABLE_API
#include <gst/cuda/gstcudabufferpool.h>
#include <gst/cuda/gstcudaloader.h>
#include <gst/cuda/gstcudautils.h>

#include <dlfcn.h>

#include <algorithm>
#include <map>

namespace jp2cuda::gst {
namespace {

// What came or changed with GStreamer 1.24 is looked up, so that a plugin built on 1.22 is right on later
// ones too.
template <class Function>
Function* newer_function(const char* name) {
  Dl_info library{};
  void* handle = dladdr(reinterpret_cast<void*>(&gst_cuda_load_library), &library)
                     ? dlopen(library.dli_fname, RTLD_NOW)
                     : nullptr;
  return handle ? reinterpret_cast<Function*>(dlsym(handle, name)) : nullptr;
}

bool has_streams() {
  static const bool has = newer_function<void()>("gst_cuda_memory_get_stream") != nullptr;
  return has;
}

template <class Function>
Function* driver_function(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), name));
}

// Gives this thread's former mode.
std::optional<int> exchange_capture_mode(int mode) {
  static auto* const exchange = driver_function<CUresult(int*)>("cuThreadExchangeStreamCaptureMode");
  return exchange && exchange(&mode) == CUDA_SUCCESS ? std::optional(mode) : std::nullopt;
}

// Decoders share an engine only within a context, so those that are offered none all get this one. It ends
// with its last user. Null if none can be made.
GstContext* process_context(guint device) {
  struct Contexts {
    std::mutex mutex;
    std::map<guint, GWeakRef> by_device;
  };
  static auto* const all = new Contexts;  // elements may outlive main()
  const std::lock_guard lock(all->mutex);
  GWeakRef& known = all->by_device[device];
  auto* cuda = static_cast<GstCudaContext*>(g_weak_ref_get(&known));
  if (!cuda) cuda = gst_cuda_context_new(device);
  if (!cuda) return nullptr;
  g_weak_ref_set(&known, cuda);
  GstContext* context = gst_context_new_cuda_context(cuda);
  gst_object_unref(cuda);
  return context;
}

void take_context_of_peer(GstElement* element, const char* pad_name) {
  const Owned<GstPad> pad(gst_element_get_static_pad(element, pad_name));
  const Owned<GstQuery> query(gst_query_new_context(GST_CUDA_CONTEXT_TYPE));
  GstContext* offered = nullptr;
  if (gst_pad_peer_query(pad.get(), query.get())) gst_query_parse_context(query.get(), &offered);
  if (offered) gst_element_set_context(element, offered);
}

}  // namespace

const bool CudaMemory::kBuilt = true;
const GstMapFlags CudaMemory::kMapFlag = GstMapFlags(GST_MAP_CUDA);

CudaMemory::RelaxedCaptureMode::RelaxedCaptureMode(bool uses_cuda) {
  if (uses_cuda) other_mode_ = exchange_capture_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
}

CudaMemory::RelaxedCaptureMode::~RelaxedCaptureMode() {
  if (other_mode_) exchange_capture_mode(*other_mode_);
}

// These are the steps that GstContext prescribes. gst_cuda_ensure_element_context() takes them too, but ends
// by making a context for each pipeline.
bool CudaMemory::open(GstElement* element, int device) {
  if (!gst_cuda_load_library()) return false;
  gst_cuda_memory_init_once();
  const RelaxedCaptureMode relaxed(true);
  if (context_ && device >= 0) {
    guint current = 0;
    g_object_get(context_, "cuda-device-id", &current, nullptr);
    if (int(current) != device) close();
  }
  if (!context_) take_context_of_peer(element, "src");
  if (!context_) take_context_of_peer(element, "sink");
  if (!context_) {
    gst_element_post_message(element,
                             gst_message_new_need_context(GST_OBJECT(element), GST_CUDA_CONTEXT_TYPE));
  }
  if (GstContext* shared = context_ ? nullptr : process_context(std::max(device, 0))) {
    gst_element_set_context(element, shared);
    gst_element_post_message(element, gst_message_new_have_context(GST_OBJECT(element), shared));
  }
  return context_ != nullptr;
}

void CudaMemory::close() {
  const std::lock_guard lock(mutex_);
  const RelaxedCaptureMode relaxed(context_ != nullptr);
  gst_clear_object(&context_);
}

void CudaMemory::set_context(GstElement* element, GstContext* context, int device) {
  if (gst_context_has_context_type(context, GST_CUDA_CONTEXT_TYPE)) {
    const std::lock_guard lock(mutex_);
    gst_cuda_handle_set_context(element, context, device, &context_);
  }
}

bool CudaMemory::answer(GstElement* element, GstQuery* query) const {
  if (GST_QUERY_TYPE(query) != GST_QUERY_CONTEXT) return false;
  const std::lock_guard lock(mutex_);
  return context_ && gst_cuda_handle_context_query(element, query, context_);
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

// With streams, the function took one more argument under the same name.
Owned<GstMemory> CudaMemory::new_memory(const GstVideoInfo& info) const {
  using Before = GstMemory*(GstAllocator*, GstCudaContext*, const GstVideoInfo*);
  using Since = GstMemory*(GstAllocator*, GstCudaContext*, void* stream, const GstVideoInfo*);
  static auto* const before = newer_function<Before>("gst_cuda_allocator_alloc");
  static auto* const since = newer_function<Since>("gst_cuda_allocator_alloc");
  const Owned<GstAllocator> allocator(gst_allocator_find(GST_CUDA_MEMORY_TYPE_NAME));
  return Owned<GstMemory>(has_streams() ? since(allocator.get(), context_, nullptr, &info)
                                        : before(allocator.get(), context_, &info));
}

Owned<GstBuffer> CudaMemory::buffer_of(GstMemory* memory) {
  GstVideoInfo& info = GST_CUDA_MEMORY_CAST(memory)->info;
  Owned<GstBuffer> buffer(gst_buffer_new());
  gst_buffer_append_memory(buffer.get(), gst_memory_ref(memory));
  gst_buffer_add_video_meta_full(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_INFO_FORMAT(&info),
                                 info.width, info.height, GST_VIDEO_INFO_N_PLANES(&info), info.offset,
                                 info.stride);
  return buffer;
}

void CudaMemory::fix_plane_offset(GstBuffer* buffer) {
  GstVideoMeta* meta = gst_buffer_get_video_meta(buffer);
  if (!meta || meta->n_planes != 3 || meta->stride[2] != meta->stride[0]) return;
  const gsize into_row = meta->offset[2] % meta->stride[2];
  if (into_row == 0) return;
  meta->offset[2] += meta->stride[2] - into_row;
  GST_CUDA_MEMORY_CAST(gst_buffer_peek_memory(buffer, 0))->info.offset[2] = meta->offset[2];
}

// GStreamer's loader has no memset before 1.24. A stream of its own keeps the wait clear of others' work.
bool CudaMemory::clear_once(const GstMapInfo& map) const {
  using Memset = CUresult(CUdeviceptr, unsigned char, std::size_t, CUstream);
  static auto* const set_bytes = driver_function<Memset>("cuMemsetD8Async");
  static const GQuark kCleared = g_quark_from_static_string("jp2cuda-cleared");
  if (gst_mini_object_get_qdata(GST_MINI_OBJECT(map.memory), kCleared)) return true;
  if (!set_bytes || !gst_cuda_context_push(context_)) return false;
  CUstream stream = nullptr;
  const bool cleared =
      CuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS &&
      set_bytes(reinterpret_cast<CUdeviceptr>(map.data), 0, map.size, stream) == CUDA_SUCCESS &&
      CuStreamSynchronize(stream) == CUDA_SUCCESS;
  if (stream) CuStreamDestroy(stream);
  gst_cuda_context_pop(nullptr);
  if (cleared) gst_mini_object_set_qdata(GST_MINI_OBJECT(map.memory), kCleared, map.memory, nullptr);
  return cleared;
}

}  // namespace jp2cuda::gst
