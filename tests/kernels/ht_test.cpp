// Cleanup segments come from OpenJPH's encoder, so the right answer is what it was given. Any bytes are
// refinement passes, so those are random, and a plain decoder judges them.
#include "tests/kernels/blocks.h"

namespace jp2cuda::testing {
namespace {

using Step = kernels::HtLaunch::Step;

// The bits of a refinement segment, with their stuffing removed, and then zeros (T.814 7.1).
class RefinementBits {
 public:
  RefinementBits(Data bytes, bool backward) {
    if (backward) std::reverse(bytes.begin(), bytes.end());
    u32 previous = backward ? 0xFF : 0;
    for (const u32 byte : bytes) {
      const bool stuffed = backward ? previous > 0x8F && (byte & 0x7F) == 0x7F : previous == 0xFF;
      for (u32 bit = 0; bit < 8U - stuffed; ++bit) bits_.push_back((byte >> bit) & 1);
      previous = byte;
    }
  }

  bool next() { return next_ < bits_.size() && bits_[next_++]; }

 private:
  std::vector<bool> bits_;
  std::size_t next_ = 0;
};

// SigProp and MagRef (T.814 7.4 and 7.5), in groups of four columns of a stripe.
void refine_plainly(CodedBlock& block, const kernels::HtJob& job, const Data& segment) {
  RefinementBits sigprop(segment, false);
  RefinementBits magref(segment, true);
  const u32 plane = job.cleanup_plane - 1;
  for (i32 top = 0; top < block.height; top += 4) {
    for (i32 left = 0; left < block.width; left += 4) {
      std::vector<CodedSample*> found;
      for (i32 i = 0; i < 16; ++i) {
        const i32 x = left + i / 4;
        const i32 y = top + i % 4;
        if (x >= block.width || y >= block.height) continue;
        CodedSample& sample = block.at(x, y);
        if (sample.magnitude != 0) {
          if (job.passes == 3) sample = {sample.magnitude | magref.next() << plane, plane, sample.negative};
        } else if (block.has_significant_neighbour(x, y, job.vertically_causal) && sigprop.next()) {
          *found.emplace_back(&sample) = {1U << plane, plane};
        }
      }
      for (CodedSample* sample : found) sample->negative = sigprop.next();
    }
  }
}

class HtKernels : public BlockKernelTest {
 protected:
  void add_random(u32 passes) {
    const u32 depth = pick(random, 2, 24);
    const Samples samples = random_samples(depth);
    const auto [cleanup, coded] = encode_block(samples, depth, true);
    Data refinement(passes > 1 ? pick(random, 1, u32(samples.values.size() / 6 + 1)) : 0);
    for (u8& byte : refinement) byte = u8(random() % 8 ? random() : 0xFF);
    Data bytes = cleanup;
    bytes.insert(bytes.end(), refinement.begin(), refinement.end());
    const kernels::HtJob& job =
        jobs.emplace_back(kernels::HtJob{.area = add_area(samples.size, depth <= 10),
                                         .half_step = pick(random, 0, 1) ? 0 : 0.37F,
                                         .data = add_input(bytes).offset,
                                         .scratch = scratch_units,
                                         .owner = {u16(jobs.size()), 7},
                                         .cleanup_bytes = u16(cleanup.size()),
                                         .refinement_bytes = u16(refinement.size()),
                                         .passes = u8(passes),
                                         .cleanup_plane = u8(pick(random, passes > 1, 4)),
                                         .exponent_limit = u8(coded.zero_planes + 2),
                                         .roi_shift = u8(pick(random, 0, 5) ? 0 : pick(random, 1, 6)),
                                         .vertically_causal = random() % 2 == 1});
    scratch_units += job.scratch_units();
    CodedBlock& block = blocks.emplace_back(job.area.width, job.area.height);
    for (std::size_t i = 0; i < samples.values.size(); ++i) {
      block.samples[i] = {u32(std::abs(samples.values[i])) << job.cleanup_plane, job.cleanup_plane,
                          samples.values[i] < 0};
    }
    if (passes > 1) refine_plainly(block, job, refinement);
  }

  kernels::BlockMemory run_steps(std::initializer_list<Step> steps, u32 lanes) {
    const kernels::BlockMemory memory = upload_memory(scratch_units, u32(jobs.size()));
    const kernels::HtJob* const table = to_device(jobs);
    for (const Step step : steps) run(kernels::HtLaunch{step, table, u32(jobs.size()), lanes, memory, {}});
    return memory;
  }

  std::vector<kernels::HtJob> jobs;
  std::vector<CodedBlock> blocks;
  u32 scratch_units = 0;
};

TEST_P(HtKernels, DecodeHtQuadsFindsTheSignificantSamples) {
  for (int i = 0; i < 150; ++i) add_random(1);
  for (const u32 lanes : {1, 5, 32}) {
    const std::vector<u16> quads =
        to_host(static_cast<u16*>(run_steps({Step::quads}, lanes).scratch), 8 * std::size_t(scratch_units));
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      for (i32 k = 0; k < i32(blocks[i].samples.size()); ++k) {
        const i32 x = k % blocks[i].width;
        const i32 y = k / blocks[i].width;
        const u32 quad = quads[8 * jobs[i].scratch + y / 2 * jobs[i].quad_pitch() + x / 2];
        const bool rho = (quad >> (2 * (x % 2) + y % 2)) & 0x11;  // see kernels::Quad
        ASSERT_EQ(rho, blocks[i].at(x, y).magnitude != 0) << "block " << i << ", at " << x << ',' << y;
      }
    }
  }
}

TEST_P(HtKernels, DecodeHtSamplesGivesWhatWasEncoded) {
  for (int i = 0; i < 300; ++i) add_random(1);
  const kernels::BlockMemory memory = run_steps({Step::quads, Step::samples}, 32);
  expect_coefficients(memory, jobs, blocks);
  EXPECT_EQ(to_host(memory.damage, jobs.size()), std::vector<u32>(jobs.size()));
}

TEST_P(HtKernels, DecodeHtSamplesReportsAnExponentPastTheLimit) {
  for (int i = 0; i < 3; ++i) add_random(1);
  jobs[1].exponent_limit = 0;
  EXPECT_EQ(to_host(run_steps({Step::quads, Step::samples}, 32).damage, 3), (std::vector<u32>{0, 8, 0}));
}

TEST_P(HtKernels, DecodeHtRefinementMatchesAPlainDecoder) {
  for (int i = 0; i < 200; ++i) add_random(1 + i % 3);
  expect_coefficients(run_steps({Step::quads, Step::refinement, Step::samples}, 7), jobs, blocks);
}

ON_KERNEL_BACKENDS(HtKernels);

}  // namespace
}  // namespace jp2cuda::testing
