// The kernel launches of a batch, by stage, and what follows them. It needs no more of the plan.
#pragma once

#include "core/batch/downloads.h"
#include "core/batch/task.h"

namespace jp2cuda {

struct Launches {
  struct PictureWork {
    Task* task;
    const u32* damage;  // see kernels::BlockMemory
  };

  // Gives the launches after `serial` their coefficient array.
  void bind_coefficients(Stream& stream, u8* memory);

  // That the destinations are free after. It asks the legacy stream, once, if some picture follows that.
  using Events = std::vector<std::shared_ptr<const Event>>;
  Events events(Device& device) const;

  std::vector<kernels::Launch> serial;  // the steps in which a thread takes a code-block
  std::vector<kernels::Launch> coefficients;
  std::vector<kernels::Launch> wavelet;
  std::vector<kernels::Launch> pack;
  u64 bytes_uploaded = 0;
  Downloads downloads;
  std::vector<PictureWork> pictures;
  std::vector<ByteRange> coefficient_red_zones;
};

}  // namespace jp2cuda
