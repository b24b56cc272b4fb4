// What the tests of both block decoders share: a code-block's decoded bits, and the coefficients that they
// mean.
#pragma once

#include <bit>
#include <cmath>

#include "core/image/source.h"
#include "core/packets/tile_index.h"
#include "tests/kernels/kernel_test.h"

namespace jp2cuda::testing {

// A sample, as far as it has been decoded.
struct CodedSample {
  u32 magnitude = 0;
  u32 lowest_plane = 0;  // that has been decoded
  bool negative = false;
};

struct CodedBlock {
  CodedBlock(i32 block_width, i32 block_height)
      : width(block_width), height(block_height), samples(std::size_t(width) * height) {}

  CodedSample& at(i32 x, i32 y) { return samples[y * width + x]; }

  // -1, 0 or 1, as seen from a sample in row `from_y`. Outside the block it is 0, and so it is in the next
  // stripe if the block is vertically causal (T.800 D.7).
  i32 sign_seen(i32 x, i32 y, i32 from_y, bool causal) {
    if (x < 0 || x >= width || y < 0 || y >= height || (causal && y / 4 > from_y / 4)) return 0;
    return at(x, y).magnitude == 0 ? 0 : at(x, y).negative ? -1 : 1;
  }

  bool has_significant_neighbour(i32 x, i32 y, bool causal) {
    for (i32 i = 0; i < 9; ++i) {
      if (i != 4 && sign_seen(x + i % 3 - 1, y + i / 3 - 1, y, causal)) return true;
    }
    return false;
  }

  i32 width;
  i32 height;
  std::vector<CodedSample> samples;
};

// T.800 H.1 and E.1.1.2, with the reconstruction in the middle of the interval.
inline double coefficient_of(CodedSample sample, u32 roi_shift, float half_step) {
  if (sample.magnitude == 0) return 0;
  if (sample.magnitude >> roi_shift) {
    sample.magnitude >>= roi_shift;
    sample.lowest_plane -= std::min(sample.lowest_plane, roi_shift);
  }
  const double middle = sample.magnitude + std::ldexp(0.5, int(sample.lowest_plane));
  return (sample.negative ? -1 : 1) * (half_step == 0 ? std::floor(middle) : 2.0 * half_step * middle);
}

// What OpenJPH or OpenJPEG makes of a signed picture that is one code-block.
inline std::pair<Data, CodeBlock> encode_block(const Samples& samples, u32 depth, bool ht) {
  const Size block{std::bit_ceil(std::max(samples.size.width, 4U)),
                   std::bit_ceil(std::max(samples.size.height, 4U))};
  const Data stream = encode(
      {.size = samples.size, .channels = {{depth, true}}, .ht = ht, .levels = 0, .block = block}, {samples});
  const Image image = value_of(Image::open(stream));
  WorkAllowance allowance(stream.size(), 0);
  TileIndex index;
  const Codestream& codestream = image.source().codestream;
  index.read(codestream, 0, codestream.read_tile(0, codestream.source()), {}, nullptr, allowance);
  const PrecinctStore& store = index.stores().front();
  const Contribution& only = store.contributions().front();
  return {Data(only.data, only.data + only.length), store.blocks().front()};
}

class BlockKernelTest : public KernelTest {
 protected:
  // Any shape that a code-block can have, with a liking for the extremes.
  Size random_block_size() {
    const u32 width_log2 = pick(random, 2, 10);
    const auto side = [&](u32 most) { return pick(random, 0, 2) ? pick(random, 1, most) : most; };
    const u32 width = side(1 << width_log2);
    return {width, side(1 << pick(random, 2, 12 - width_log2))};
  }

  // From nearly empty to dense, and with magnitudes of every length.
  Samples random_samples(u32 depth) {
    Samples samples{random_block_size()};
    const u32 odds = 1 << pick(random, 0, 6);
    for (u32 i = 0; i < samples.size.width * samples.size.height; ++i) {
      const auto magnitude = i32(pick(random, 1, (1 << pick(random, 1, depth - 1)) - 1));
      samples.values.push_back(i > 0 && random() % odds ? 0 : random() % 2 ? magnitude : -magnitude);
    }
    return samples;
  }

  // At any alignment, and with junk on both sides.
  kernels::CodewordSegment add_input(const Data& bytes) {
    for (u32 i = pick(random, 1, 4); i > 0; --i) input_.push_back(u8(random()));
    input_.insert(input_.end(), bytes.begin(), bytes.end());
    return {u32(input_.size() - bytes.size()), u32(bytes.size())};
  }

  // Likewise. Pitches are even, as the layout's are. Half of the areas that may be narrow are.
  kernels::BlockArea add_area(Size size, bool may_be_narrow = false) {
    const bool is_narrow = may_be_narrow && random() % 2 == 1;
    const kernels::BlockArea area{(words_ << is_narrow) + pick(random, 0, 3), u16(size.width),
                                  u16(size.height), round_up(size.width + pick(random, 0, 5), 2), is_narrow};
    words_ = (area.offset >> is_narrow) + 1 + area.pitch * area.height;
    return area;
  }

  kernels::BlockMemory upload_memory(u64 scratch_units, u32 pictures) {
    input_.resize(round_up(input_.size(), 4) + kernels::kInputSlack, 0x33);
    return {to_device(input_), to_device(std::vector<u32>(words_, kJunk)),
            to_device(std::vector<u32>(4 * scratch_units, kJunk)), to_device(std::vector<u32>(pictures))};
  }

  // Compares each job's coefficients with its block's, and checks that no others were written.
  template <class Job>
  void expect_coefficients(const kernels::BlockMemory& memory, const std::vector<Job>& jobs,
                           const std::vector<CodedBlock>& blocks) {
    std::vector<u32> words = to_host(memory.coefficients, words_);
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      const Job& job = jobs[i];
      for (u32 k = 0; k < blocks[i].samples.size(); ++k) {
        const u32 x = k % job.area.width;
        const u32 y = k / job.area.width;
        const double actual = take_coefficient(words, job.area, y * job.area.pitch + x, job.half_step);
        const double expected = coefficient_of(blocks[i].samples[k], job.roi_shift, job.half_step);
        ASSERT_NEAR(actual, expected, job.half_step == 0 ? 0 : 0x1p-22 * std::abs(expected))
            << "block " << i << " of " << job.area.width << 'x' << job.area.height << ", at " << x << ','
            << y;
      }
    }
    EXPECT_EQ(std::count(words.begin(), words.end(), kJunk), i64(words.size()));
  }

 private:
  // Leaves junk in its place.
  static double take_coefficient(std::vector<u32>& words, const kernels::BlockArea& area, u32 index,
                                 float half_step) {
    index += area.offset;
    if (!area.is_narrow) {
      const u32 word = std::exchange(words[index], kJunk);
      return half_step == 0 ? double(i32(word)) : double(std::bit_cast<float>(word));
    }
    auto halves = std::bit_cast<std::array<i16, 2>>(words[index / 2]);
    const double value =
        std::exchange(halves[index % 2], std::bit_cast<std::array<i16, 2>>(kJunk)[index % 2]);
    words[index / 2] = std::bit_cast<u32>(halves);
    return half_step == 0 ? value : value * half_step;
  }

  Data input_;
  u32 words_ = 0;
};

}  // namespace jp2cuda::testing
