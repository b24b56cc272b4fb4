// Times OpenJPEG on all the cores.
#include <atomic>
#include <thread>

#include "tests/bench/measure.h"

namespace jp2cuda::bench {
namespace {

// Frames a second, with a frame on each core.
double rate_side_by_side(const Workload& workload) {
  std::atomic<std::size_t> frames = 0;
  std::vector<std::thread> threads(std::thread::hardware_concurrency());
  const double start = seconds_now();
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      while (seconds_now() - start < 1) {
        testing::decode_with_reference(workload.frames[frames++ % workload.frames.size()]).value();
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  return double(frames) / (seconds_now() - start);
}

}  // namespace

// Throughput is the better of all cores on one frame and, unless frames are very slow, a frame on each core.
void measure_openjpeg(const Workload& workload) {
  const double start = seconds_now();
  workload.decode_on_host();
  double latency = 1e3 * (seconds_now() - start);
  const bool slow = latency > 500;
  if (!slow) latency = median_latency([&] { workload.decode_on_host(); });
  const double rate = std::max(1e3 / latency, slow ? 0 : rate_side_by_side(workload));
  report(workload.name, "openjpeg system", "latency_ms", latency);
  report(workload.name, "openjpeg system", "fps", rate);
}

}  // namespace jp2cuda::bench
