#include "core/plan/slicer.h"

namespace jp2cuda {
namespace {

// Slices start an even number of rows down, since two rows of a video format may share their chroma.
constexpr u32 kFewestRows = 2;

// Keeps a slice's offsets and thread numbers within 32 bits.
constexpr u64 kMostSliceBytes = u64(1) << 33;

// A code-block is cut down to fit its precinct, and most of them are in the highest resolution.
u32 block_samples_log2(const ComponentCoding& coding) {
  const u32 precinct = coding.precincts[coding.levels];
  const u32 halved = coding.levels > 0;
  return std::min<u32>(coding.block_width_log2, (precinct & 15) - halved) +
         std::min<u32>(coding.block_height_log2, (precinct >> 4) - halved);
}

}  // namespace

u64 estimate_working_bytes(const Image::Source& source, const Area& area, u32 reduce) {
  // A sample's coefficient, its share of the lower resolutions, the block decoder's scratch memory, and the
  // sample itself on its way to the host.
  constexpr u64 kBytesPerSample = 4 + 2 + 4 + 2;
  // A code-block's place in the parsed index and the job lists, and its job, staged and on the device.
  constexpr u64 kBytesPerBlock = 150 + 2 * 32;
  const ImageSize& size = source.codestream.size();
  const u64 samples = source.sample_count(area);
  const double share = double(area.count()) / double(std::max<u64>(size.area.reduced(reduce).count(), 1));
  const u64 data = std::min(u64(share * double(source.codestream.bytes().size())), 4 * samples);
  const u64 blocks = samples >> block_samples_log2(source.codestream.parameters().coding->component);
  return samples * kBytesPerSample + blocks * kBytesPerBlock + 2 * data;
}

Slicer::Slicer(const Image::Source& source, const Area& whole, u32 reduce, u64 memory)
    : size_(source.codestream.size()), whole_(whole), reduce_(reduce) {
  const u64 slices =
      ceil_div(estimate_working_bytes(source, whole, reduce), std::min(memory, kMostSliceBytes));
  rows_ = round_up(u32(ceil_div<u64>(whole.height(), std::max<u64>(slices, 1))), kFewestRows);
  cut(whole.y0);
}

bool Slicer::advance() {
  if (slice_.y1 == whole_.y1) return false;
  cut(slice_.y1);
  return true;
}

bool Slicer::shrink() {
  if (slice_.height() <= kFewestRows) return false;
  rows_ = round_up(slice_.height() / 2, kFewestRows);
  cut(slice_.y0);
  return true;
}

// A slice ends with a row of tiles if it can, so that no tile is read twice.
void Slicer::cut(u32 top) {
  slice_ = Area::within(whole_, whole_.x0, top, whole_.x1, i64(top) + rows_);
  if (slice_.y1 == whole_.y1) return;
  const u64 on_grid = (u64(slice_.y1) << reduce_) - size_.tile_y0;
  const u32 tile_top =
      ceil_shift(size_.tile_y0 + on_grid / size_.tile_size.height * size_.tile_size.height, reduce_);
  if (tile_top > top && (tile_top - top) % kFewestRows == 0) slice_.y1 = tile_top;
}

}  // namespace jp2cuda
