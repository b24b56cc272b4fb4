// Stands in for cuda_memory.cpp in a build without nvcc, where there is never a context.
#include "gst/memory/cuda_memory.h"

namespace jp2cuda::gst {

const bool CudaMemory::kBuilt = false;
const GstMapFlags CudaMemory::kMapFlag = GST_MAP_WRITE;

CudaMemory::RelaxedCaptureMode::RelaxedCaptureMode(bool /*uses_cuda*/) {}
CudaMemory::RelaxedCaptureMode::~RelaxedCaptureMode() = default;

bool CudaMemory::open(GstElement* /*element*/, int /*device*/) { return false; }
void CudaMemory::close() {}
void CudaMemory::set_context(GstElement* /*element*/, GstContext* /*context*/, int /*device*/) {}
bool CudaMemory::answer(GstElement* /*element*/, GstQuery* /*query*/) const { return false; }
void CudaMemory::share_with(Config& /*config*/) const {}
Owned<GstBufferPool> CudaMemory::new_pool() const { return nullptr; }
bool CudaMemory::can_use(GstBufferPool* /*pool*/) const { return false; }
Owned<GstMemory> CudaMemory::new_memory(const GstVideoInfo& /*info*/) const { return nullptr; }
Owned<GstBuffer> CudaMemory::buffer_of(GstMemory* /*memory*/) { return nullptr; }
void CudaMemory::fix_plane_offset(GstBuffer* /*buffer*/) {}
bool CudaMemory::clear_once(const GstMapInfo& /*map*/) const { return false; }

}  // namespace jp2cuda::gst
