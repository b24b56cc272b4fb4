// libtiff, made to keep its messages for us.
#pragma once

#include <tiffio.h>

#include <memory>
#include <string>

namespace jp2cuda::cli {

using TiffHandle = std::unique_ptr<TIFF, void (*)(TIFF*)>;

// It works on a duplicate of the descriptor. Null if it fails.
TiffHandle open_tiff(int descriptor, const char* mode);

// On this thread.
std::string last_tiff_error();

}  // namespace jp2cuda::cli
