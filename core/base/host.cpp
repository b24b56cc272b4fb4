#include "core/base/host.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <thread>
#include <vector>

namespace jp2cuda {
namespace {

namespace fs = std::filesystem;

// The positive numbers that a file starts with. "max" and -1, which mean no limit, end them.
std::vector<u64> numbers_in(const fs::path& file) {
  std::ifstream in(file);
  std::vector<u64> numbers;
  for (i64 number = 0; in >> number && number > 0;) numbers.push_back(number);
  return numbers;
}

template <class T>
void tighten(std::optional<T>& limit, u64 value) {
  limit = T(std::min<u64>(limit.value_or(~T(0)), value));
}

void read_group(const fs::path& group, ControlGroupLimits& limits) {
  for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
    for (const u64 bytes : numbers_in(group / name)) tighten(limits.memory, bytes);
  }
  for (const auto& files : {std::vector{"cpu.max"}, {"cpu.cfs_quota_us", "cpu.cfs_period_us"}}) {
    std::vector<u64> quota_and_period;
    for (const char* name : files) {
      std::ranges::copy(numbers_in(group / name), std::back_inserter(quota_and_period));
    }
    if (quota_and_period.size() == 2) {
      tighten(limits.cores, ceil_div(quota_and_period[0], quota_and_period[1]));
    }
  }
}

const ControlGroupLimits& own_limits() {
  static const ControlGroupLimits limits = ControlGroupLimits::read();
  return limits;
}

}  // namespace

// Each line is "id:controllers:path". Version 2 has no controllers there, and version 1 mounts a hierarchy
// under their names. In a container the path may not exist, and the mount's top is the container's own group.
ControlGroupLimits ControlGroupLimits::read(const fs::path& root) {
  ControlGroupLimits limits;
  std::ifstream in(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(in, id, ':') && std::getline(in, controllers, ':') && std::getline(in, path)) {
    fs::path group = root / "sys/fs/cgroup" / controllers;
    read_group(group, limits);
    for (const fs::path& name : fs::path(path).relative_path()) read_group(group /= name, limits);
  }
  return limits;
}

u32 available_cores() {
  cpu_set_t cores;
  const u32 allowed = sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores)
                                                                       : std::thread::hardware_concurrency();
  return std::clamp(allowed, 1U, own_limits().cores.value_or(~0U));
}

u64 available_memory() {
  static const u64 installed = u64(sysconf(_SC_PHYS_PAGES)) * u64(sysconf(_SC_PAGESIZE));
  return std::min(installed, own_limits().memory.value_or(installed));
}

}  // namespace jp2cuda
