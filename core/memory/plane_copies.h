// Copies of planes, as jobs for the copy kernel.
#pragma once

#include <span>

#include "core/memory/ledger.h"

namespace jp2cuda {

struct PlaneCopy {
  Plane to;
  Plane from;
  PlaneSize size;
};

// A large plane takes several jobs, so that thread blocks share it.
u64 count_copy_jobs(const PlaneSize& size);

// Returns the end of what it wrote.
kernels::CopyJob* write_copy_jobs(const PlaneCopy& copy, kernels::CopyJob* jobs);

// Within device memory, after the work on the default stream. It waits until they are done.
void copy_planes(std::span<const PlaneCopy> copies, Device& device, Ledger& ledger);

}  // namespace jp2cuda
