// What the benchmark's three decoders share.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>

#include "tests/support/backends.h"

namespace jp2cuda::bench {

using testing::Data;
using testing::Planes;

struct Workload {
  // Reads every file of the folder as a frame.
  explicit Workload(const std::filesystem::path& folder);

  // The first frame, by OpenJPEG on all the cores, in bands from the top.
  std::vector<Planes> decode_on_host() const;

  // Throws unless these are the first frame's samples, as OpenJPEG decodes them.
  void check(const Planes& decoded) const;

  std::string name;
  std::vector<Data> frames;
  Header header;
};

double seconds_now();
double cpu_seconds();

// The median time of one call, in milliseconds, once warm.
double median_latency(const std::function<void()>& one_frame);

// Prints one figure for bench.py to collect.
void report(const std::string& workload, const std::string& decoder, const std::string& figure, double value);

// `variants` names those wanted besides CUDA memory: system, pinned, xyz, live and stages.
void measure_element(const Workload& workload, const std::string& variants);
void measure_openjpeg(const Workload& workload);
void measure_peer(const Workload& workload);
void measure_card();

}  // namespace jp2cuda::bench
