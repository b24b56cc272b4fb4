// What the host has to offer.
#pragma once

#include "kernels/types.h"

namespace jp2cuda {

// The cores that this process may run on.
u32 available_cores();

// Half of the host's memory: the most that a decoder takes unless it is told otherwise.
u64 automatic_host_budget();

}  // namespace jp2cuda
