// Conforming: opens the track files that a playlist names, and lays its reels end to end.
#pragma once

#include "core/media/playlists/composition.h"
#include "core/media/playlists/folder.h"

namespace jp2cuda::media {

// A reel lasts as long as its picture. Its sound is cut to that length or padded with silence, so that every
// reel starts in step.
Composition conform(Playlist playlist, const Folder& folder, const Keys& keys);

}  // namespace jp2cuda::media
