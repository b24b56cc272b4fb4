// A small job does not wait for CUDA: `auto` leaves it to the CPU, where that gives the same pixels and the
// same reports of damage.
#pragma once

#include <future>

#include "core/cli/options/options.h"

namespace jp2cuda::cli {

// An input that cannot be read twice. It holds the reader, or why there is none.
using PipedInput = std::shared_future<std::shared_ptr<const media::Reader>>;

// Reads at most a few megabytes of plain files, and never starts CUDA. If the only input is a pipe, it may be
// read into `piped`, which must then be used in its place.
bool is_small_job(const Options& options, PipedInput& piped);

}  // namespace jp2cuda::cli
