// What the kernel that copies many small rectangles of bytes is told to do.
#pragma once

#include "kernels/types.h"

namespace jp2cuda::kernels {

// Either side may be pinned host memory.
struct CopyJob {
  u8* to;
  const u8* from;
  u64 to_pitch;
  u64 from_pitch;
  u32 row_bytes;
  u32 rows;
};

struct CopyLaunch {
  const CopyJob* jobs;
  u32 count;
  u32 blocks;  // that take the jobs in turn
};

}  // namespace jp2cuda::kernels
