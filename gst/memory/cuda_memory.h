// The element's dealings with GStreamer's CUDA library: the pipeline's context, and CUDA memory.
#pragma once

#include <mutex>
#include <optional>

#include "gst/common/handles.h"
#include "jp2cuda/decoder.h"

struct _GstCudaContext;  // NOLINT(readability-identifier-naming)

namespace jp2cuda::gst {

class CudaMemory {
 public:
  static const bool kBuilt;
  static const GstMapFlags kMapFlag;

  // While it lives, what this thread allocates, frees or waits for spoils no other thread's graph capture.
  class RelaxedCaptureMode {
   public:
    explicit RelaxedCaptureMode(bool uses_cuda);
    ~RelaxedCaptureMode();  // NOLINT(performance-trivially-destructible): only without CUDA
    RelaxedCaptureMode(const RelaxedCaptureMode&) = delete;
    RelaxedCaptureMode& operator=(const RelaxedCaptureMode&) = delete;

   private:
    std::optional<int> other_mode_;
  };

  // Unless it has a context on that device, it takes a neighbour's, the application's, or else the one that
  // the process shares; false if that fails. It calls back into set_context().
  bool open(GstElement* element, int device);
  void close();

  // For any thread, in any state.
  void set_context(GstElement* element, GstContext* context, int device);
  bool answer(GstElement* element, GstQuery* query) const;

  // Makes a decoder work in this context, and keep it alive.
  void share_with(Config& config) const;

  Owned<GstBufferPool> new_pool() const;
  bool can_use(GstBufferPool* pool) const;

  // A frame's memory, from no pool; null if there is none. And a new buffer that shares it.
  Owned<GstMemory> new_memory(const GstVideoInfo& info) const;
  static Owned<GstBuffer> buffer_of(GstMemory* memory);

  // For a frame of odd height, GStreamer 1.22 starts the last plane of I420 in the middle of a row, which its
  // own copies and downloads then miss. There is room to move it to the next row.
  static void fix_plane_offset(GstBuffer* buffer);

  // Zeroes mapped CUDA memory the first time that it is seen, for the sake of its padding. False if that
  // fails.
  bool clear_once(const GstMapInfo& map) const;

 private:
  mutable std::mutex mutex_;  // held to give or take the context, and by the threads that may come meanwhile
  [[maybe_unused]] _GstCudaContext* context_ = nullptr;  // in a build without nvcc
};

}  // namespace jp2cuda::gst
