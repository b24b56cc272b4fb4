// The elements and the typefinder for DCP and IMF.
#pragma once

#include "gst/common/handles.h"

namespace jp2cuda::gst {

// What the typefinder calls playlists, and the track files that mxfdemux fails on.
Owned<GstCaps> package_caps();

GType package_source_type();
GType package_demuxer_type();

// Registers the typefinder and both elements.
bool register_package_features(GstPlugin* plugin);

}  // namespace jp2cuda::gst
