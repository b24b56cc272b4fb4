#include "core/cli/writers/file_pixels.h"

#include <endian.h>

#include <cstring>

namespace jp2cuda::cli {
namespace {

u8 big_endian(u8 value) { return value; }
u16 big_endian(u16 value) { return htobe16(value); }
u32 big_endian(u32 value) { return htobe32(value); }

// With the types and the number of channels known, the inner loop unrolls. The members are copied, since a
// store of bytes could change them.
template <class Held, class Sample, std::size_t kChannels>
void interleave(const FilePixels& picture, u64 first, std::size_t pixels, u8* to) {
  const std::size_t step = picture.step;
  const u32 shift = picture.shift;
  std::array<const u8*, kChannels> from;
  for (std::size_t c = 0; c < kChannels; ++c) from[c] = picture.channels[c] + first * step;
  for (std::size_t x = 0; x < pixels; ++x) {
    for (std::size_t c = 0; c < kChannels; ++c) {
      Held held;
      std::memcpy(&held, from[c] + x * step, sizeof held);
      const Sample sample = big_endian(Sample(held >> shift));
      std::memcpy(to + (x * kChannels + c) * sizeof sample, &sample, sizeof sample);
    }
  }
}

template <class Held, class Sample>
constexpr std::array kInterleave = {interleave<Held, Sample, 1>, interleave<Held, Sample, 2>,
                                    interleave<Held, Sample, 3>, interleave<Held, Sample, 4>};

}  // namespace

// Only PGX, which has one channel, has samples of 32 bits or narrows them.
void FilePixels::copy(u64 first, std::size_t pixels, u8* to) const {
  if (is_verbatim()) {
    std::memcpy(to, channels.front() + first * step, pixels * step);
  } else if (held_bytes == 4) {
    constexpr std::array kBySize = {interleave<u32, u8, 1>, interleave<u32, u16, 1>, interleave<u32, u32, 1>};
    kBySize[sample_bytes / 2](*this, first, pixels, to);
  } else if (held_bytes > sample_bytes) {
    interleave<u16, u8, 1>(*this, first, pixels, to);
  } else {
    (held_bytes == 1 ? kInterleave<u8, u8> : kInterleave<u16, u16>)[channels.size() - 1](*this, first, pixels,
                                                                                         to);
  }
}

}  // namespace jp2cuda::cli
