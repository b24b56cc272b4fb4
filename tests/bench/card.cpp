// The rates that no decoder can beat.
#include "tests/bench/cuda_memory.h"
#include "tests/bench/measure.h"

namespace jp2cuda::bench {

namespace {

// An upload and a download at once, added together. Some hosts carry little more than they do one way.
double both_ways(void* upload_to, const void* download_from, void* download_to, std::size_t bytes) {
  const auto upload_from = allocate(bytes, true);
  cudaStream_t streams[2] = {};
  for (cudaStream_t& stream : streams) check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  const double milliseconds = median_latency([&] {
    check(cudaMemcpyAsync(upload_to, upload_from.get(), bytes, cudaMemcpyDefault, streams[0]));
    check(cudaMemcpyAsync(download_to, download_from, bytes, cudaMemcpyDefault, streams[1]));
    check(cudaDeviceSynchronize());
  });
  for (cudaStream_t stream : streams) check(cudaStreamDestroy(stream));
  return 2e-6 * double(bytes) / milliseconds;
}

}  // namespace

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
  cudaDeviceProp card{};
  check(cudaGetDeviceProperties(&card, 0));
  report("card", card.name, "upload_gbs", gigabytes_a_second(first.get(), host.get()));
  report("card", card.name, "download_gbs", gigabytes_a_second(host.get(), first.get()));
  report("card", card.name, "both_ways_gbs", both_ways(first.get(), second.get(), host.get(), kBytes));
  report("card", card.name, "memory_gbs", 2 * gigabytes_a_second(second.get(), first.get()));
}

}  // namespace jp2cuda::bench
