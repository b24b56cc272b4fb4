#include "tests/bench/measure.h"

#include <sys/resource.h>

#include <future>
#include <iostream>
#include <set>
#include <thread>

#include "tests/support/data_files.h"

namespace jp2cuda::bench {
namespace {

Planes stack(std::vector<Planes> bands) {
  Planes whole = std::move(bands[0]);
  for (std::size_t p = 0; p < whole.size(); ++p) {
    whole[p].values.reserve(bands.size() * whole[p].values.size());
    for (const Planes& band : std::span(bands).subspan(1)) {
      whole[p].size.height += band[p].size.height;
      whole[p].values.insert(whole[p].values.end(), band[p].values.begin(), band[p].values.end());
    }
  }
  return whole;
}

}  // namespace

Workload::Workload(const std::filesystem::path& folder) : name(folder.filename()) {
  const std::set<std::filesystem::path> paths(std::filesystem::directory_iterator(folder), {});
  for (const auto& path : paths) frames.push_back(testing::read_file(path));
  header = testing::value_of(Image::open(frames.at(0))).header();
}

// OpenJPEG's own threads share one tile at a time, which leaves most of them idle if the tiles are small.
std::vector<Planes> Workload::decode_on_host() const {
  const u32 cores = std::thread::hardware_concurrency();
  const u32 rows = ceil_div(header.tiles.height, cores) * header.tile_size.height;
  const u32 count = ceil_div(header.size.height, rows);
  std::vector<std::future<Planes>> running;
  running.reserve(count);
  for (u32 top = 0; top < header.size.height; top += rows) {
    const Rect band{0, top, header.size.width, std::min(rows, header.size.height - top)};
    running.push_back(std::async(std::launch::async, [this, band, threads = ceil_div(cores, count)] {
      return testing::decode_with_reference(frames[0], {}, threads, band).value();
    }));
  }
  std::vector<Planes> bands(count);
  std::transform(running.begin(), running.end(), bands.begin(), [](auto& band) { return band.get(); });
  return bands;
}

void Workload::check(const Planes& decoded) const {
  static std::pair<std::string, Planes> reference;
  if (reference.first != name) reference = {name, stack(decode_on_host())};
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

}  // namespace jp2cuda::bench
