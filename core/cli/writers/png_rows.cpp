// Every row has the Paeth filter, and ISA-L compresses at level 1. On photographs, scans, maps and film,
// trying every filter or level 2 gains about 1%. libdeflate takes twice as long as ISA-L, and zlib four times
// as long even with no search for matches.
#include "core/cli/writers/png_rows.h"

#include <isa-l/igzip_lib.h>

#include <algorithm>

namespace jp2cuda::cli {
namespace {

constexpr u8 kPaethFilter = 4;

// Both rows start one pixel before the first that is filtered. It has no branch and needs only 16 bits, so
// the compiler vectorises it.
void filter_paeth(const u8* row, const u8* above, std::size_t pixel_bytes, std::span<u8> out) {
  const auto distance = [](std::int16_t value) { return std::max(value, std::int16_t(-value)); };
  for (std::size_t i = 0; i < out.size(); ++i) {
    const u8 left = row[i];
    const u8 up = above[i + pixel_bytes];
    const u8 corner = above[i];
    const std::int16_t to_left = distance(std::int16_t(up - corner));
    const std::int16_t to_up = distance(std::int16_t(left - corner));
    const std::int16_t to_corner = distance(std::int16_t(left + up - 2 * corner));
    const u8 other = to_up <= to_corner ? up : corner;
    out[i] = u8(row[i + pixel_bytes] - (to_left <= std::min(to_up, to_corner) ? left : other));
  }
}

// A band may begin and end within a row. Outside the picture, PNG has zeros.
std::vector<u8> filter_band(const FilePixels& picture, u64 first, std::size_t pixels) {
  const std::size_t width = picture.size.width;
  const std::size_t pixel_bytes = picture.pixel_bytes();
  std::vector<u8> out;
  out.reserve(pixels * pixel_bytes + pixels / width + 1);
  std::vector<u8> row((1 + std::min(width, pixels)) * pixel_bytes);
  std::vector<u8> above(row.size());
  bool has_above = false;  // the row before was whole, and has been kept
  for (u64 at = first; at < first + pixels;) {
    const std::size_t count = std::min<u64>(width - at % width, first + pixels - at);
    const bool starts_row = at % width == 0;
    const auto fetch = [&](u64 from, std::vector<u8>& to) {
      if (!starts_row) return picture.copy(from - 1, count + 1, to.data());
      std::fill_n(to.data(), pixel_bytes, 0);
      picture.copy(from, count, &to[pixel_bytes]);
    };
    fetch(at, row);
    if (at >= width && !has_above) fetch(at - width, above);
    if (starts_row) out.push_back(kPaethFilter);
    out.resize(out.size() + count * pixel_bytes);
    filter_paeth(row.data(), above.data(), pixel_bytes, std::span(out).last(count * pixel_bytes));
    row.swap(above);
    has_above = starts_row;
    at += count;
  }
  return out;
}

}  // namespace

DeflatedBand deflate_band(const FilePixels& picture, u64 first, std::size_t pixels) {
  constexpr std::size_t kMaxGrowth = 1024;  // what does not compress is stored, with 5 bytes for each 64 KB
  std::vector<u8> filtered = filter_band(picture, first, pixels);
  DeflatedBand band{std::vector<u8>(filtered.size() + kMaxGrowth),
                    isal_adler32(1, filtered.data(), filtered.size()), filtered.size()};
  const auto tables = std::make_unique_for_overwrite<u8[]>(ISAL_DEF_LVL1_DEFAULT);
  isal_zstream stream{};  // its initialiser leaves out a member that is read
  isal_deflate_stateless_init(&stream);
  stream.level = 1;
  stream.level_buf = tables.get();
  stream.level_buf_size = ISAL_DEF_LVL1_DEFAULT;
  stream.flush = FULL_FLUSH;
  stream.end_of_stream = first + pixels == picture.count();
  stream.next_in = filtered.data();
  stream.avail_in = u32(filtered.size());
  stream.next_out = band.blocks.data();
  stream.avail_out = u32(band.blocks.size());
  if (const int error = isal_deflate_stateless(&stream); error != COMP_OK) {
    throw std::runtime_error(concat("PNG: ISA-L fails with error ", error));
  }
  band.blocks.resize(stream.total_out);
  return band;
}

}  // namespace jp2cuda::cli
