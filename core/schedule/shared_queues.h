// One engine for each GPU context. Decoders with default limits share its workers, its memory and its
// watcher.
#pragma once

#include "core/schedule/job_queue.h"

namespace jp2cuda {

// A decoder that sets a limit gets a queue of its own. So does one with no device: OpenJPEG keeps a worker
// for a whole picture, so only the system's scheduler can share the cores fairly.
std::shared_ptr<JobQueue> queue_for(const Config& config, const std::shared_ptr<Device>& device);

}  // namespace jp2cuda
