// What a picture is expected to take on the GPU, from its main header alone. It decides how many are in
// flight. The ledger counts the real sizes, which are known once the packets have been read.
#pragma once

#include "core/batch/task.h"

namespace jp2cuda {

u64 gpu_batch_samples(u32 multiprocessors);
Cost gpu_cost(const Task& task, u32 multiprocessors);

}  // namespace jp2cuda
