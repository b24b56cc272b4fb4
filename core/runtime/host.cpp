#include "core/runtime/host.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

namespace jp2cuda {

u32 available_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) == 0) return CPU_COUNT(&cores);
  return std::max(std::thread::hardware_concurrency(), 1U);
}

u64 automatic_host_budget() { return u64(sysconf(_SC_PHYS_PAGES)) * u64(sysconf(_SC_PAGESIZE)) / 2; }

}  // namespace jp2cuda
