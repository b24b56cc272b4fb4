// Whether the last wavelet level can do the pack step's work.
#pragma once

#include <span>

#include "kernels/wavelet_jobs.h"

namespace jp2cuda {

// For a picture whose only last level is `finish`, with these jobs and targets, and whose only later step is
// `pack`.
bool can_fuse(const kernels::FinishLaunch& finish, std::span<const kernels::FinishJob> jobs,
              std::span<const kernels::ComponentTarget> targets, const kernels::PackJob& pack);

}  // namespace jp2cuda
