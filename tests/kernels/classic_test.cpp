// Any bytes are an arithmetic code, so random ones reach all that the passes can do.
#include "core/jobs/warp_packer.h"
#include "tests/kernels/plain_classic.h"

namespace jp2cuda::testing {
namespace {

class DecodeClassicBlocks : public BlockKernelTest {
 protected:
  void add(kernels::ClassicJob job, const std::vector<Data>& segments) {
    job.owner = {u16(blocks.size()), 7};
    job.segment = add_input(segments.front());
    job.later_segments = u32(jobs_.segments.size());
    for (const Data& segment : std::span(segments).subspan(1)) jobs_.segments.push_back(add_input(segment));
    jobs_.classic.push_back(job);
    jobs_.styled |= job.style != 0;
    auto [block, verdict] = decode_classic_plainly(job, segments);
    blocks.push_back(std::move(block));
    verdicts_.push_back(verdict);
  }

  // Rich in 0xFF. What follows one is a marker only in arithmetic code, and then seldom.
  Data random_segment(u32 max_bytes, bool raw) {
    Data bytes(pick(random, 0, max_bytes));
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      const bool stuffed = i > 0 && bytes[i - 1] == 0xFF && (raw || random() % 32 != 0);
      bytes[i] = u8(stuffed ? pick(random, 0, raw ? 0x7F : 0x8F) : random() % 16 == 0 ? 0xFF : random());
    }
    return bytes;
  }

  void add_random(u8 style) {
    kernels::ClassicJob job{{}, pick(random, 0, 1) ? 0 : 0.37F};
    job.passes = u8(pick(random, 1, pick(random, 0, 9) ? 19 : 3 * kernels::kMaxBitPlanes - 2));
    job.low_plane = u8(pick(random, 0, std::min(kernels::kMaxBitPlanes - job.planes(), 3U)));
    job.area = add_area(random_block_size(), job.planes() + job.low_plane + (job.half_step != 0) <= 15);
    job.roi_shift = u8(pick(random, 0, 3) ? 0 : pick(random, 1, 6));
    job.style = style;
    job.orientation = u8(pick(random, 0, 3));
    std::vector<Data> segments;
    const u32 pass_bytes = 2 + job.area.width * job.area.height / 16;
    for (u32 pass = 0; pass < job.passes; ++pass) {
      if (!kernels::opens_segment(style, pass)) continue;
      segments.push_back(random_segment(pass == 0 ? pass_bytes * job.passes : pass_bytes,
                                        kernels::is_raw_pass(style, pass)));
    }
    add(job, segments);
  }

  // On this many warps, or on as few as hold them.
  void expect_blocks(u32 warps, const std::vector<kernels::BlockArea>& clears = {}) {
    WarpPacker packer(std::pmr::get_default_resource());
    packer.add(jobs_);
    packer.pack(warps);
    std::vector<u32> order(jobs_.classic.size());
    packer.write_order(order.data());
    std::vector<kernels::ClassicJob> jobs = listed(jobs_.classic);
    const kernels::BlockMemory memory = upload_memory(packer.scratch_units(), u32(jobs.size()));
    kernels::ClassicLaunch launch{kernels::ClassicLaunch::Step::passes,
                                  to_device(jobs),
                                  to_device(order),
                                  to_device(listed(jobs_.segments)),
                                  to_device(listed(packer.warps())),
                                  u32(packer.warps().size()),
                                  jobs_.styled,
                                  memory,
                                  {to_device(clears), u32(clears.size())},
                                  packer.has_solos()};
    launch.memory.coefficients = nullptr;
    run(launch);
    launch.step = kernels::ClassicLaunch::Step::coefficients;
    launch.memory = memory;
    run(launch);
    const std::vector<u32> damage = to_host(memory.damage, jobs.size());
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      if (verdicts_[i] == Verdict::either) continue;
      EXPECT_EQ(damage[i], verdicts_[i] == Verdict::corrupt ? 8U : 0U) << "block " << i;
    }
    for (const kernels::BlockArea& area : clears) {
      jobs.push_back({area});
      blocks.emplace_back(area.width, area.height);
    }
    expect_coefficients(memory, jobs, blocks);
  }

  std::vector<CodedBlock> blocks;

 private:
  template <class Range>
  static std::vector<std::ranges::range_value_t<Range>> listed(const Range& range) {
    return {range.begin(), range.end()};
  }

  BlockLists jobs_;
  std::vector<Verdict> verdicts_;
};

// This vouches for the plain decoder too.
TEST_P(DecodeClassicBlocks, GivesWhatOpenJpegEncoded) {
  for (int i = 0; i < 40; ++i) {
    const Samples samples = random_samples(8);
    const auto [bytes, coded] = encode_block(samples, 8, false);
    add({.area = add_area(samples.size), .passes = coded.passes}, {bytes});
    std::vector<i32> values;
    for (const CodedSample& sample : blocks.back().samples) {
      values.push_back(i32(coefficient_of(sample, 0, 0)));
    }
    ASSERT_TRUE(values == samples.values) << i;
  }
  expect_blocks(1);
}

TEST_P(DecodeClassicBlocks, MatchesAPlainDecoderWithAWarpForEachBlockOrFullWarps) {
  for (int i = 0; i < 400; ++i) add_random(0);
  expect_blocks(1);
  expect_blocks(~0U);
}

TEST_P(DecodeClassicBlocks, MatchesAPlainDecoderInEveryStyle) {
  for (int i = 0; i < 400; ++i) {
    add_random(u8(i) & (kernels::style::kClassicOptions | kernels::style::kUnterminated));
  }
  expect_blocks(40);
  expect_blocks(~0U);
}

TEST_P(DecodeClassicBlocks, ClearsTheAreasThatHaveNoBlock) {
  add_random(0);
  std::vector<kernels::BlockArea> areas{add_area({1, 1}), add_area({333, 7}), add_area({4, 900})};
  for (int i = 0; i < 60; ++i) areas.push_back(add_area(random_block_size(), true));
  expect_blocks(1, areas);
}

ON_KERNEL_BACKENDS(DecodeClassicBlocks);

using JoinSegments = KernelTest;

TEST_P(JoinSegments, MovesExactlyTheBytesOfEachContribution) {
  Data input(40000);
  for (u8& byte : input) byte = u8(random());
  Data expected = input;
  std::vector<kernels::JoinJob> jobs;
  for (u32 to = 10000; to < 39000; to += jobs.back().length + pick(random, 0, 1)) {
    const u32 from = pick(random, 0, 9000);
    jobs.push_back({from, to, pick(random, 1, pick(random, 0, 5) ? 40 : 1000)});
    std::copy_n(&input[from], jobs.back().length, &expected[to]);
  }
  u8* const bytes = to_device(input);
  run(kernels::JoinLaunch{to_device(jobs), u32(jobs.size()), bytes});
  EXPECT_TRUE(to_host(bytes, input.size()) == expected);
}

ON_KERNEL_BACKENDS(JoinSegments);

}  // namespace
}  // namespace jp2cuda::testing
