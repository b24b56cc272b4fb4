// The Readers of JPEG 2000 that is in no container: one file with its pictures, or several joined end to end.
#pragma once

#include "core/media/reader.h"

namespace jp2cuda::media {

// A file of this size or more is read by ranges. A smaller one, or a pipe, is read whole as it is opened.
constexpr u64 kMinBytesByRanges = 4 << 20;

std::shared_ptr<const Reader> open_picture_file(const std::filesystem::path& path, const Access& access);

}  // namespace jp2cuda::media
