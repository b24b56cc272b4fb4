// Rewrites a codestream so that OpenJPEG reads it as the index does.
#pragma once

#include <vector>

#include "core/codestream/tile_reader.h"

namespace jp2cuda {

struct TileShare {
  u32 tile;
  const u8* end = nullptr;  // of the packets to keep; null keeps all
};

// What OpenJPEG can be given of a tile that has been read: whole packets only. Empty if that is nothing.
std::optional<TileShare> sound_share(const Codestream& codestream, u32 tile, const TileReader& reader,
                                     const Selection& selection);

// The codestream with only the given tiles, and with every length, count and index made right. OpenJPEG
// trusts those, and so refuses or misreads files whose faults the index has already seen through.
std::vector<u8> tidy_codestream(const Codestream& codestream, const std::vector<TileShare>& tiles);

}  // namespace jp2cuda
