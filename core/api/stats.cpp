#include "jp2cuda/stats.h"

namespace jp2cuda {

const char* name(Stage stage) noexcept {
  constexpr const char* kNames[kStageCount] = {"parse",   "plan", "upload",  "blocks",
                                               "wavelet", "pack", "download"};
  return kNames[std::size_t(stage)];
}

std::vector<std::pair<std::string, std::uint64_t>> named_values(const Stats& stats) noexcept {
  std::vector<std::pair<std::string, std::uint64_t>> values = {{"frames-decoded", stats.frames_decoded},
                                                               {"frames-damaged", stats.frames_damaged},
                                                               {"frames-dropped", stats.frames_dropped},
                                                               {"peak-in-flight", stats.peak_in_flight},
                                                               {"launches", stats.launches},
                                                               {"blocks-decoded", stats.blocks_decoded},
                                                               {"bytes-uploaded", stats.bytes_uploaded}};
  const auto add_pool = [&values](const std::string& prefix, const PoolStats& pool) {
    values.insert(values.end(), {{prefix + "-used-bytes", pool.used_bytes},
                                 {prefix + "-cached-bytes", pool.cached_bytes},
                                 {prefix + "-deferred-bytes", pool.deferred_bytes},
                                 {prefix + "-peak-bytes", pool.peak_bytes},
                                 {prefix + "-allocated", pool.allocated},
                                 {prefix + "-reused", pool.reused},
                                 {prefix + "-evicted", pool.evicted},
                                 {prefix + "-rejected", pool.rejected}});
  };
  add_pool("device", stats.device);
  add_pool("pinned", stats.pinned);
  if (stats.times == StageTimes{}) return values;
  for (std::size_t i = 0; i < kStageCount; ++i) {
    values.emplace_back(std::string(name(Stage(i))) + "-ns", stats.times[i].count());
  }
  return values;
}

}  // namespace jp2cuda
