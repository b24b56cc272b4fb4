// Counters and timings.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "jp2cuda/status.h"

namespace jp2cuda {

// `wavelet` includes the colour transform and the store that are fused with its last level. `pack` is the
// separate step that palettes, upsampling and colour conversions take.
enum class Stage { parse, plan, upload, blocks, wavelet, pack, download };
constexpr std::size_t kStageCount = 7;
using StageTimes = std::array<std::chrono::nanoseconds, kStageCount>;

JP2CUDA_API const char* name(Stage stage) noexcept;

// Sizes are those of the real allocations.
struct PoolStats {
  std::uint64_t used_bytes = 0;
  std::uint64_t cached_bytes = 0;    // kept for reuse
  std::uint64_t deferred_bytes = 0;  // given back, but GPU work may still touch them
  std::uint64_t peak_bytes = 0;      // the most of all three together
  std::uint64_t allocated = 0;       // buffers, from here on
  std::uint64_t reused = 0;
  std::uint64_t evicted = 0;
  std::uint64_t rejected = 0;  // too large to keep
};

struct Stats {
  std::uint64_t frames_decoded = 0;  // the damaged ones included
  std::uint64_t frames_damaged = 0;
  std::uint64_t frames_dropped = 0;  // not decodable
  std::uint64_t peak_in_flight = 0;
  std::uint64_t launches = 0;
  std::uint64_t blocks_decoded = 0;
  std::uint64_t bytes_uploaded = 0;
  PoolStats device;
  PoolStats pinned;
  StageTimes times{};  // summed over the frames that asked for timing
};

// The same under the names that the element and the tool show. Times are left out while all are zero.
JP2CUDA_API std::vector<std::pair<std::string, std::uint64_t>> named_values(const Stats& stats) noexcept;

}  // namespace jp2cuda
