// jp2cuda-bench times one decoder on some workloads. bench.py runs it, and makes the tables.
#include <iostream>

#include "tests/bench/measure.h"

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
