// Tells the decoder all that a track file and its playlist say of the picture.
#pragma once

#include "core/media/playlists/composition.h"
#include "gst/common/handles.h"

namespace jp2cuda::gst {

Owned<GstCaps> picture_caps(const media::Composition& composition, const media::Clip& clip,
                            bool both_eyes);

}  // namespace jp2cuda::gst
