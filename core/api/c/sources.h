// The bytes that a jp2cuda_source names: memory, a path, or the caller's reader.
#pragma once

#include "core/io/file_reader.h"
#include "jp2cuda/jp2cuda_c.h"

namespace jp2cuda::c_api {

// Its `release` is called once this is gone.
std::shared_ptr<const void> owner_of(const jp2cuda_source& source);

// Throws unless it names one thing.
void check_source(const jp2cuda_source& source);

// For one in memory, and for any other.
Bytes bytes_of(const jp2cuda_source& source);
std::shared_ptr<const RangeReader> reader_of(const jp2cuda_source& source, FileRanges& files);

}  // namespace jp2cuda::c_api
