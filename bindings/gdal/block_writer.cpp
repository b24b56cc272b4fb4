#include "bindings/gdal/block_writer.h"

#include <cpl_multiproc.h>
#include <jp2cuda/io_threads.h>

#include <algorithm>
#include <latch>

namespace jp2cuda::gdal {

void BlockWriter::add(const Target& samples, void* block) {
  copies_.push_back({samples, static_cast<GByte*>(block)});
}

void BlockWriter::add_to_cache(const Target& samples, GDALRasterBand& band) {
  GDALRasterBlock* const block =
      band.GetLockedBlockRef(samples.window.x / block_.width, samples.window.y / block_.height, TRUE);
  if (!block) return;
  locked_.emplace_back(block);
  add(samples, block->GetDataRef());
}

void BlockWriter::write() const {
  constexpr std::size_t kSamplesPerThread = 2 << 20;
  constexpr int kMaxThreads = 16;
  const std::size_t useful = copies_.size() * block_.width * block_.height / kSamplesPerThread;
  const std::size_t threads =
      useful < 2 ? 1 : std::min<std::size_t>(useful, std::clamp(CPLGetNumCPUs(), 1, kMaxThreads));
  const auto done = std::make_shared<std::latch>(threads);
  for (std::size_t thread = threads; thread-- > 0;) {
    const auto share = [this, thread, threads, done] {
      for (std::size_t i = thread; i < copies_.size(); i += threads) copy(copies_[i]);
      done->count_down();
    };
    thread == 0 ? share() : run_on_io_thread_or_here(share);
  }
  done->wait();
}

void BlockWriter::copy(const Copy& one) const {
  const auto& [window, data, pixel_space, line_space, band_space] = one.from;
  const int sample_bytes = GDALGetDataTypeSizeBytes(type_);
  const std::size_t row_bytes = std::size_t(block_.width) * sample_bytes;
  if (window.width < block_.width || window.height < block_.height) {
    std::fill_n(one.to, row_bytes * block_.height, 0);
  }
  for (int y = 0; y < window.height; ++y) {
    GDALCopyWords(static_cast<const GByte*>(data) + y * line_space, type_, int(pixel_space),
                  one.to + y * row_bytes, type_, sample_bytes, window.width);
  }
}

}  // namespace jp2cuda::gdal
