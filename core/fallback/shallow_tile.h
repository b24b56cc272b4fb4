// OpenJPEG refuses an HT subband of over 30 bit-planes, however few of them its blocks use. So such a tile is
// given to it with fewer, which takes new QCC segments and new packet headers.
#pragma once

#include <functional>

#include "core/packets/tile_index.h"

namespace jp2cuda {

// How many zero bit-planes to take from the top of a subband. Only a reversible one can lose any.
using DroppedPlanes = std::function<i32(const Resolution& resolution, const Subband& subband)>;

// The packets that the index has read, as one tile-part that owns its bytes. The tile has a single layer. A
// block that has fewer zero bit-planes than are dropped is left out.
TilePart shallow_tile(const TileIndex& index, const DroppedPlanes& dropped);

}  // namespace jp2cuda
