// How many pictures of a kind fit in a budget of memory.
#pragma once

#include "core/engine/engine.h"

namespace jp2cuda {

// A picture in flight takes its working memory, its input and its destination, and all count against the
// budget. `max_frames` is the caller's limit, or 0.
Cost cost_within(const Task& task, const Engine& engine, u64 budget, u32 max_frames);

}  // namespace jp2cuda
