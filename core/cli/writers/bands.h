// Shares the writers' threads among the pictures that are being written. Each is encoded in bands, so a lone
// picture has them all.
#pragma once

#include <atomic>

#include "core/cli/writers/file_pixels.h"
#include "core/media/ordered_tasks.h"

namespace jp2cuda::cli {

// Any threads may use it at once.
class BandEncoder {
 public:
  // A band stays in a core's cache. PNG's compressor starts afresh in each, so smaller ones make larger
  // files.
  static constexpr std::size_t kBandBytes = 256 << 10;

  explicit BandEncoder(u32 threads) : threads_(threads) {}

  // Calls encode(first pixel, count) for each band, on any threads, and gives the results to write() in
  // order. Where the bands lie depends only on the picture.
  template <class Encode, class Write>
  void run(const FilePixels& picture, const Encode& encode, const Write& write) const {
    ++pictures_;
    const std::unique_ptr<std::atomic<u32>, CountDown> counted(&pictures_);
    const u64 length = kBandBytes / picture.pixel_bytes();
    media::OrderedTasks<decltype(encode(0, 0))> bands(threads_);
    for (u64 first = 0; first < picture.count(); first += length) {
      const auto band = [&encode, first, count = std::min(length, picture.count() - first)] {
        return encode(first, count);
      };
      const u32 share = picture.count() > length ? ceil_div(threads_, pictures_.load()) : 1;
      while (bands.size() > 2 * std::size_t(share - 1)) write(bands.take());
      share > 1 ? bands.add(band) : write(band());
    }
    while (!bands.empty()) write(bands.take());
  }

 private:
  struct CountDown {
    void operator()(std::atomic<u32>* count) const { --*count; }
  };

  const u32 threads_;
  mutable std::atomic<u32> pictures_ = 0;
};

}  // namespace jp2cuda::cli
