// Times OpenJPEG on all the cores.
#include <atomic>
#include <thread>

#include "tests/bench/measure.h"

namespace jp2cuda::bench {

// Throughput is the better of all cores on one frame, and a frame on each core.
void measure_openjpeg(const Workload& workload) {
  const u32 cores = std::thread::hardware_concurrency();
  const auto decode = [&](std::size_t frame, u32 threads) {
    testing::decode_with_reference(workload.frames[frame % workload.frames.size()], {}, threads).value();
  };
  double start = seconds_now();
  decode(0, cores);
  double latency = 1e3 * (seconds_now() - start);
  double rate = 1e3 / latency;
  if (latency < 500) {
    latency = median_latency([&] { decode(0, cores); });
    std::atomic<std::size_t> frames = 0;
    std::vector<std::thread> threads(cores);
    start = seconds_now();
    for (std::thread& thread : threads) {
      thread = std::thread([&] {
        while (seconds_now() - start < 1) decode(frames++, 1);
      });
    }
    for (std::thread& thread : threads) thread.join();
    rate = std::max(1e3 / latency, double(frames) / (seconds_now() - start));
  }
  report(workload.name, "openjpeg system", "latency_ms", latency);
  report(workload.name, "openjpeg system", "fps", rate);
}

}  // namespace jp2cuda::bench
