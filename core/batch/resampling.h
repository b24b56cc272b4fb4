// The work of one resampling step, before it is known where a GPU would write for the host.
#pragma once

#include "core/device/device.h"
#include "core/layout/pixel_layout.h"

namespace jp2cuda {

struct Resampling {
  // Some rows of a destination.
  struct Band {
    Memory memory;
    std::vector<Plane> planes;
    std::vector<PlaneSize> sizes;
  };

  struct Job {
    kernels::ResampleJob job;  // its flag is the number of its band
    std::array<UnboundTarget, kernels::ResampleJob::kChannels> targets;

    kernels::ResampleJob bound_to(const std::vector<Plane>& planes) const {
      kernels::ResampleJob bound = job;
      for (u32 c = 0; c < job.channels; ++c) bound.targets[c] = targets[c].bind(planes, nullptr);
      return bound;
    }
  };

  std::vector<Band> bands;
  std::vector<Job> jobs;
  std::vector<kernels::SourceTile> tiles;
  const u8* store = nullptr;                      // where the engine can read it
  std::shared_ptr<const Event> destination_free;  // as in Task

  std::vector<u32> overflows;  // the engine fills it in, for each band
};

}  // namespace jp2cuda
