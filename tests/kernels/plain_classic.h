// The classic block decoder as T.800 Annexes C and D tell it, a sample at a time.
#pragma once

#include "tests/kernels/blocks.h"

namespace jp2cuda::testing {

// What a block's segmentation symbols say of it. A wrong one does not count past the end of a segment that
// was not terminated, and need not count just before that end.
enum class Verdict { intact, either, corrupt };

// The job's input offsets are not used: `segments` has the bytes.
std::pair<CodedBlock, Verdict> decode_classic_plainly(const kernels::ClassicJob& job,
                                                      const std::vector<Data>& segments);

}  // namespace jp2cuda::testing
