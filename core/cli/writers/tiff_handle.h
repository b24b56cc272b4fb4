// libtiff, made to know GeoTIFF's tags and to keep its messages for us.
#pragma once

#include <tiffio.h>

#include <memory>
#include <string>

#include "jp2cuda/image.h"

namespace jp2cuda::cli {

namespace geotiff_tag {
constexpr ttag_t kPixelScale = 33550;
constexpr ttag_t kTiePoints = 33922;
constexpr ttag_t kTransformation = 34264;
constexpr ttag_t kKeys = 34735;
constexpr ttag_t kNumbers = 34736;
constexpr ttag_t kText = 34737;
}  // namespace geotiff_tag

struct CloseTiff {
  void operator()(TIFF* tiff) const { TIFFClose(tiff); }
};
using TiffHandle = std::unique_ptr<TIFF, CloseTiff>;

// Before a file is opened.
void prepare_libtiff();

std::string last_tiff_error();

// For reading. Null if it is not TIFF. The cursor must outlive it.
struct TiffCursor {
  Bytes bytes;
  std::uint64_t at = 0;
};
TiffHandle open_tiff(TiffCursor& cursor);

}  // namespace jp2cuda::cli
