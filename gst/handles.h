// Ownership of GLib and GStreamer objects, and the plugin's debug category.
#pragma once

#include <gst/gst.h>
#include <gst/video/video.h>

#include <memory>

GST_DEBUG_CATEGORY_EXTERN(jp2cuda_debug);
#define GST_CAT_DEFAULT jp2cuda_debug

namespace jp2cuda::gst {

struct Unref {
  void operator()(GstBuffer* buffer) const { gst_buffer_unref(buffer); }
  void operator()(GstCaps* caps) const { gst_caps_unref(caps); }
  void operator()(GstEvent* event) const { gst_event_unref(event); }
  void operator()(GstBufferPool* pool) const { gst_object_unref(pool); }
  void operator()(GstPad* pad) const { gst_object_unref(pad); }
  void operator()(GstElement* element) const { gst_object_unref(element); }
  void operator()(GstVideoCodecFrame* frame) const { gst_video_codec_frame_unref(frame); }
  void operator()(GstVideoCodecState* state) const { gst_video_codec_state_unref(state); }
  void operator()(gchar* text) const { g_free(text); }
};

template <class T>
using Owned = std::unique_ptr<T, Unref>;

// Lets go of the decoder's stream lock, which the caller holds once, for the length of a wait.
class StreamUnlock {
 public:
  explicit StreamUnlock(GstVideoDecoder* decoder) : decoder_(decoder) {
    GST_VIDEO_DECODER_STREAM_UNLOCK(decoder_);
  }
  ~StreamUnlock() { GST_VIDEO_DECODER_STREAM_LOCK(decoder_); }
  StreamUnlock(const StreamUnlock&) = delete;
  StreamUnlock& operator=(const StreamUnlock&) = delete;

 private:
  GstVideoDecoder* decoder_;
};

}  // namespace jp2cuda::gst
