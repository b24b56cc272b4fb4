#include "core/cli/writers/tiff_handle.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <mutex>

#include "core/cli/geo/georeferencing.h"

namespace jp2cuda::cli {
namespace {

thread_local char tiff_error[256];

void keep_tiff_error(const char* /*module*/, const char* format, va_list arguments) {
  const int cause = errno;
  std::vsnprintf(tiff_error, sizeof tiff_error, format, arguments);
  errno = cause;
}

}  // namespace

TiffHandle open_tiff(int descriptor, const char* mode) {
  static std::once_flag prepared;
  std::call_once(prepared, [] {
    TIFFSetErrorHandler(keep_tiff_error);
    TIFFSetWarningHandler(nullptr);
    register_geotiff_tags();
  });
  errno = 0;
  const int duplicate = dup(descriptor);
  TiffHandle tiff(TIFFFdOpen(duplicate, "", mode), TIFFClose);
  if (!tiff) close(duplicate);
  return tiff;
}

std::string last_tiff_error() { return tiff_error; }

}  // namespace jp2cuda::cli
