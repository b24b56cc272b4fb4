// The framer, fed in chunks of a size that the input chooses. Every byte must come out exactly once.
#include <algorithm>
#include <cstdlib>

#include "jp2cuda/framer.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::size_t chunk = size > 0 ? 1 + 8 * data[size - 1] : 1;
  jp2cuda::Framer framer;
  std::size_t begin = 0;
  for (std::size_t end = 0; end < size;) {
    end = std::min(end + chunk, size);
    for (;;) {
      const std::vector<std::uint8_t> pending(data + begin, data + end);  // so that reading past it is caught
      const auto cut = framer.next(pending, end == size);
      if (!cut) break;
      begin += cut->skipped + cut->length;
      if (cut->skipped + cut->length == 0 || begin > end) std::abort();
    }
  }
  if (begin != size) std::abort();
  return 0;
}
