// The rates that no decoder can beat.
#include "tests/bench/cuda_memory.h"
#include "tests/bench/measure.h"

namespace jp2cuda::bench {

void measure_card() {
  constexpr std::size_t kBytes = 256 << 20;
  const auto host = allocate(kBytes, true);
  const auto first = allocate(kBytes, false);
  const auto second = allocate(kBytes, false);
  const auto gigabytes_a_second = [&](void* to, const void* from) {
    return 1e-6 * kBytes / median_latency([&] {
             check(cudaMemcpy(to, from, kBytes, cudaMemcpyDefault));
             check(cudaDeviceSynchronize());
           });
  };
  // Some hosts carry little more both ways at once than they do one way.
  const auto both_ways = [&, other_host = allocate(kBytes, true), up = make_stream(), down = make_stream()] {
    check(cudaMemcpyAsync(first.get(), host.get(), kBytes, cudaMemcpyDefault, up.get()));
    check(cudaMemcpyAsync(other_host.get(), second.get(), kBytes, cudaMemcpyDefault, down.get()));
    check(cudaDeviceSynchronize());
  };
  cudaDeviceProp card{};
  check(cudaGetDeviceProperties(&card, 0));
  report("card", card.name, "upload_gbs", gigabytes_a_second(first.get(), host.get()));
  report("card", card.name, "download_gbs", gigabytes_a_second(host.get(), first.get()));
  report("card", card.name, "both_ways_gbs", 2e-6 * kBytes / median_latency(both_ways));
  report("card", card.name, "memory_gbs", 2 * gigabytes_a_second(second.get(), first.get()));
}

}  // namespace jp2cuda::bench
