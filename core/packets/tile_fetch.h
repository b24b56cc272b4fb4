// Gets from a reader the bytes that a selection needs of some tiles, and little else.
//
//     find the tile-parts -> read their headers -> find the wanted packets -> read those
//
// The tiles take each step together, so that their requests are joined and made at once.
#pragma once

#include "core/codestream/codestream.h"

namespace jp2cuda {

struct TileRequest {
  std::span<const Area> windows;  // the wanted samples of each component
  const Selection& selection;
  const std::atomic<bool>& cancelled;
};

// From a working copy of its reader. Throws if a reader fails, or soon after it is cancelled.
std::vector<TileData> fetch_tiles(const Codestream& codestream, std::span<const u32> tiles,
                                  const TileRequest& request, ByteSource source);

}  // namespace jp2cuda
