// One of GDAL's files as a source of the C API.
#pragma once

#include <cpl_vsi.h>
#include <jp2cuda/jp2cuda_c.h>

#include <memory>

namespace jp2cuda::gdal {

struct CloseFile {
  void operator()(VSILFILE* file) const { VSIFCloseL(file); }
};
using FileHandle = std::unique_ptr<VSILFILE, CloseFile>;

// The library reads a plain file itself, and any other through GDAL. The source must be opened once, and the
// name must last until then.
jp2cuda_source source_named(const char* name);

}  // namespace jp2cuda::gdal
