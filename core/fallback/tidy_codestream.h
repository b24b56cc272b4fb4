// Rewrites a codestream so that OpenJPEG reads it as the index does.
#pragma once

#include <vector>

#include "core/codestream/codestream.h"

namespace jp2cuda {

// The codestream with only the given tiles, and with every length, count and index made right. OpenJPEG
// trusts those, and so refuses or misreads files whose faults the index has already seen through.
std::vector<u8> tidy_codestream(const Codestream& codestream, const std::vector<u32>& tiles);

}  // namespace jp2cuda
