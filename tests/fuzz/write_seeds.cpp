// write-seeds FOLDER: writes the fuzzers' first inputs.
#include "tests/support/data_files.h"
#include "tests/support/odd_streams.h"

int main(int argc, char** argv) {
  using namespace jp2cuda::testing;
  if (argc != 2) return 2;
  const std::filesystem::path folder = argv[1];
  std::vector<Data> seeds = varied_streams();
  seeds.push_back(seeds[6] + box("jp2c", seeds[4]) + seeds[5] + box("xml ", text("<a/>")));
  for (std::size_t i = 0; i < seeds.size(); ++i) write_file(folder / ("seed-" + std::to_string(i)), seeds[i]);
  return 0;
}
