// A large tiled picture that is alone, as several tasks, each of whole rows of tiles.
//
// Each group is a batch of its own. So its blocks start as soon as its packets are read, and its download
// runs beside the others' kernels. Among other pictures that gains nothing, and a whole one's blocks sort
// better.
#pragma once

#include <list>

#include "core/batch/task.h"

namespace jp2cuda {

// None if the picture is best left whole. `memory` is the working memory that it may count on.
std::list<Task> tile_groups_of(const Task& task, u32 multiprocessors, u64 memory);

// Gives the picture its groups' outcome.
void join_outcomes(std::list<Task>& groups, Task& task);

}  // namespace jp2cuda
