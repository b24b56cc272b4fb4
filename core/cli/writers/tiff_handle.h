// libtiff, made to keep its messages for us.
#pragma once

#include <tiffio.h>

#include <memory>
#include <string>

#include "jp2cuda/image.h"

namespace jp2cuda::cli {

struct CloseTiff {
  void operator()(TIFF* tiff) const { TIFFClose(tiff); }
};
using TiffHandle = std::unique_ptr<TIFF, CloseTiff>;

// Before a file is opened.
void prepare_libtiff();

// On this thread.
std::string last_tiff_error();

// For reading. Null if it is not TIFF. The cursor must outlive it.
struct TiffCursor {
  Bytes bytes;
  std::uint64_t at = 0;
};
TiffHandle open_tiff(TiffCursor& cursor);

}  // namespace jp2cuda::cli
