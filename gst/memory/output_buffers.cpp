#include "gst/memory/output_buffers.h"

#include <algorithm>

#include "gst/memory/host_pool.h"

namespace jp2cuda::gst {
namespace {

constexpr std::uint32_t kMinVideoFrames = 64;

// These bytes are outside the decoder's ledger, so a user who sets either limit gets few of them.
std::uint64_t max_idle_cuda_bytes(const Config& config) {
  constexpr std::uint64_t kAutomatic = 256 << 20;
  constexpr std::uint64_t kLimited = 16 << 20;
  if (config.max_cached_memory) return std::min(*config.max_cached_memory / 4, kLimited);
  return config.max_memory > 0 ? kLimited : kAutomatic;
}

bool activate(GstBufferPool* pool, const OutputCaps& format, guint min, guint max) {
  if (gst_buffer_pool_is_active(pool)) return false;
  GstStructure* config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_params(config, format.caps.get(), guint(format.info.size), min, max);
  gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  return gst_buffer_pool_set_config(pool, config) && gst_buffer_pool_set_active(pool, TRUE);
}

}  // namespace

OutputBuffers::OutputBuffers(Decoder& decoder, const CudaMemory& cuda, const Config& config)
    : decoder_(decoder), cuda_(cuda), cuda_frames_(cuda, max_idle_cuda_bytes(config)) {}

OutputBuffers::~OutputBuffers() {
  const CudaMemory::RelaxedCaptureMode relaxed(decoder_.backend() == Backend::cuda);
  begin_run(nullptr);
  cuda_frames_.clear();
}

void OutputBuffers::begin_run(std::shared_ptr<Output> output) {
  set_pool(nullptr);
  output_ = std::move(output);
  frames_until_pool_ = output_ && output_->announced ? 0 : kMinVideoFrames;
}

GstFlowReturn OutputBuffers::acquire(Owned<GstBuffer>& buffer) {
  if (frames_until_pool_ > 0) {
    --frames_until_pool_;
  } else if (!pool_ && output_->announced) {
    cuda_frames_.clear();
    set_pool(make_pool());
  }
  if (!pool_) {
    const OutputCaps& format = output_->format;
    buffer = format.cuda ? cuda_frames_.acquire(format.info) : new_host_frame(decoder_, format);
    return buffer ? GST_FLOW_OK : GST_FLOW_ERROR;
  }
  GstBuffer* pooled = nullptr;
  const GstFlowReturn flow = gst_buffer_pool_acquire_buffer(pool_.get(), &pooled, nullptr);
  buffer.reset(pooled);
  return flow;
}

// System memory always comes from this element's pool, since only that is pinned. A CUDA pool is downstream's
// if it can be, with room added for the frames in flight.
Owned<GstBufferPool> OutputBuffers::make_pool() const {
  const OutputCaps& format = output_->format;
  const PoolOffer& offer = output_->offer;
  const guint max = offer.max > 0 ? offer.max + output_->depth_limit + 1 : 0;
  if (format.cuda && offer.pool && cuda_.can_use(offer.pool.get()) &&
      activate(offer.pool.get(), format, offer.min, max)) {
    return Owned<GstBufferPool>(GST_BUFFER_POOL(gst_object_ref(offer.pool.get())));
  }
  Owned<GstBufferPool> own = format.cuda ? cuda_.new_pool() : new_host_pool(decoder_, format);
  return activate(own.get(), format, 0, 0) ? std::move(own) : nullptr;
}

// An inactive pool frees its buffers once all are back, and downstream may then offer it again.
void OutputBuffers::set_pool(Owned<GstBufferPool> pool) {
  {
    const std::lock_guard lock(pool_mutex_);
    pool_.swap(pool);
  }
  if (pool) gst_buffer_pool_set_active(pool.get(), FALSE);
}

void OutputBuffers::set_flushing(bool flushing) {
  const std::lock_guard lock(pool_mutex_);
  if (pool_ && gst_buffer_pool_is_active(pool_.get())) gst_buffer_pool_set_flushing(pool_.get(), flushing);
}

}  // namespace jp2cuda::gst
