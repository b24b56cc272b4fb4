// What the plugin registers.
#pragma once

#include "gst/common/handles.h"

namespace jp2cuda::gst {

GType element_type();
GType parser_type();
GType package_source_type();
GType package_demuxer_type();

// Recognises the kinds of JPEG 2000 that GStreamer's own typefinders do not.
bool register_typefinder(GstPlugin* plugin);

// Recognises playlists, and the track files that mxfdemux fails on, and gives them these caps.
bool register_package_typefinder(GstPlugin* plugin);
Owned<GstCaps> package_caps();

}  // namespace jp2cuda::gst
