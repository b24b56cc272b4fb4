// A large tiled picture as several tasks, each of whole rows of tiles.
//
// Each group is a batch of its own. So its blocks start as soon as its packets are read, its download runs
// beside the others' kernels, and it needs coefficients only for its own rows.
#pragma once

#include <deque>

#include "core/batch/task.h"

namespace jp2cuda {

// How many groups a picture of its size and tiling is worth; 1 if it is best left whole.
u32 useful_tile_groups(const Task& task, u64 samples, u32 multiprocessors);

// None if the picture must stay whole. `memory` is the working memory that it may count on.
std::deque<Task> tile_groups_of(const Task& task, u64 memory);

// Gives the picture its groups' outcome.
void join_outcomes(std::deque<Task>& groups, Task& task);

}  // namespace jp2cuda
