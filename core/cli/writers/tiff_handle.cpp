#include "core/cli/writers/tiff_handle.h"

#include <algorithm>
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

TiffCursor& cursor_of(thandle_t handle) { return *static_cast<TiffCursor*>(handle); }

tmsize_t read_tiff(thandle_t handle, void* into, tmsize_t size) {
  auto& [bytes, at] = cursor_of(handle);
  const Bytes rest = bytes.subspan(std::min<std::uint64_t>(at, bytes.size()));
  const std::size_t count = std::min<std::size_t>(size, rest.size());
  std::copy_n(rest.data(), count, static_cast<std::uint8_t*>(into));
  at += count;
  return tmsize_t(count);
}

toff_t seek_tiff(thandle_t handle, toff_t offset, int whence) {
  auto& [bytes, at] = cursor_of(handle);
  return at = offset + (whence == SEEK_CUR ? at : whence == SEEK_END ? bytes.size() : 0);
}

}  // namespace

void prepare_libtiff() {
  static std::once_flag prepared;
  std::call_once(prepared, [] {
    TIFFSetErrorHandler(keep_tiff_error);
    TIFFSetWarningHandler(nullptr);
    register_geotiff_tags();
  });
  errno = 0;
}

std::string last_tiff_error() { return tiff_error; }

TiffHandle open_tiff(TiffCursor& cursor) {
  prepare_libtiff();
  return TiffHandle(TIFFClientOpen(
      "", "rm", &cursor, read_tiff, [](thandle_t, void*, tmsize_t) { return tmsize_t(-1); }, seek_tiff,
      [](thandle_t) { return 0; }, [](thandle_t handle) { return toff_t(cursor_of(handle).bytes.size()); },
      nullptr, nullptr));
}

}  // namespace jp2cuda::cli
