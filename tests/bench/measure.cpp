#include "tests/bench/measure.h"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <thread>

namespace jp2cuda::bench {

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double cpu_seconds() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return double(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         1e-6 * double(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

u32 host_cores() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof(cores), &cores);
  return std::max(CPU_COUNT(&cores), 1);
}

void on_threads(u32 count, const std::function<void(u32)>& work) {
  std::vector<std::jthread> others;
  for (u32 i = 1; i < count; ++i) others.emplace_back(work, i);
  work(0);
}

double milliseconds_of(const std::function<void()>& call) {
  const double start = seconds_now();
  call();
  return 1e3 * (seconds_now() - start);
}

double median_latency(std::size_t frames, const std::function<void()>& one_frame) {
  constexpr double kMinSeconds = 0.06;
  const double start = seconds_now();
  std::vector<double> times;
  while (times.size() < std::clamp<std::size_t>(frames, 3, 64) || seconds_now() - start < kMinSeconds) {
    times.push_back(milliseconds_of(one_frame));
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

void report(const Rate& rate) {
  report("fps", rate.fps);
  report("cores", rate.cores);
  report("host_ms", 1e3 * rate.cores / rate.fps);
}

void Meter::count() {
  const u64 frames = ++frames_;
  if (frames % round_ != 0) return;
  const std::lock_guard lock(mutex_);
  const double now = seconds_now();
  const double elapsed = now - start_.seconds;
  const bool started = start_.frames > 0;
  const bool long_enough =
      frames >= start_.frames + min_window_.rounds * round_ && elapsed >= min_window_.seconds;
  if (done_ || (started && !long_enough)) return;
  const double cpu = cpu_seconds();
  if (started) {
    rates_.push_back({double(frames - start_.frames) / elapsed, (cpu - start_.cpu_seconds) / elapsed});
  }
  start_ = {frames, now, cpu};
  done_ = rates_.size() == windows_;
}

}  // namespace jp2cuda::bench
