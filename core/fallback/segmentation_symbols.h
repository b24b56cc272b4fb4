// OpenJPEG reads a code-block's segmentation symbols (T.800 D.5), and pays them no heed. To find damage by
// them the block is decoded once more, by the kernels' own passes.
#pragma once

#include "core/io/reader_calls.h"
#include "core/jobs/block_lists.h"

namespace jp2cuda {

// Whether every classic block that has such symbols has the right ones. The jobs' input is gathered.
bool has_right_segmentation_symbols(const BlockLists& jobs, const ForEach& for_each,
                                    const std::atomic<bool>& cancelled);

}  // namespace jp2cuda
