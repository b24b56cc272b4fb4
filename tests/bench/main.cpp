// jp2cuda-bench times one decoder on some workloads. bench.py runs it, and makes the tables.
#include <sys/resource.h>

#include <atomic>
#include <iostream>
#include <set>
#include <thread>

#include "tests/bench/measure.h"
#include "tests/support/data_files.h"

namespace jp2cuda::bench {

Workload::Workload(const std::filesystem::path& folder) : name(folder.filename()) {
  const std::set<std::filesystem::path> paths(std::filesystem::directory_iterator(folder), {});
  for (const auto& path : paths) frames.push_back(testing::read_file(path));
  header = testing::value_of(Image::open(frames.at(0))).header();
}

void Workload::check(const Planes& decoded) const {
  static std::pair<std::string, Planes> reference;
  if (reference.first != name)
    reference = {name,
                 testing::decode_with_reference(frames[0], {}, std::thread::hardware_concurrency()).value()};
  const auto result = testing::matches(decoded, reference.second, testing::rounding_tolerance(header));
  if (!result) throw std::runtime_error(name + ": wrong pixels: " + result.message());
}

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double cpu_seconds() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return double(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         1e-6 * double(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

double median_latency(const std::function<void()>& one_frame) {
  one_frame();
  std::vector<double> times;
  for (const double start = seconds_now(); times.size() < 3 || seconds_now() - start < 0.3;) {
    const double before = seconds_now();
    one_frame();
    times.push_back(1e3 * (seconds_now() - before));
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

void report(const std::string& workload, const std::string& decoder, const std::string& figure,
            double value) {
  std::cout << workload << '\t' << decoder << '\t' << figure << '\t' << value << std::endl;
}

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

int main(int argc, char** argv) {
  using namespace jp2cuda::bench;
  const std::string what = argc > 1 ? argv[1] : "";
  try {
    if (what == "card") measure_card();
    for (int i = 2; i < argc; ++i) {
      const Workload workload(argv[i]);
      if (what == "nvjpeg2000") measure_peer(workload);
      if (what == "openjpeg") measure_openjpeg(workload);
      if (what.starts_with("jp2cudadec")) measure_element(workload, what);
    }
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "jp2cuda-bench: " << error.what() << '\n';
    return 1;
  }
}
