// GDAL's files that must be inflated again to seek in them, which finding tiles does all the time.
#pragma once

#include "bindings/gdal/virtual_file.h"

namespace jp2cuda::gdal {

bool is_compressed(const std::string& name);

// In memory, or if it is long in a temporary file, which has no name. Null if it cannot be read or kept.
FileHandle inflated_copy(const std::string& name);

}  // namespace jp2cuda::gdal
