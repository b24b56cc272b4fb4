// HT SigProp and MagRef: a thread decodes both passes of a block.
//
// They need only the cleanup's significance, not its magnitudes, so they run between its two steps.
#pragma once

#include "kernels/ht/bit_readers.cuh"
#include "kernels/ht/quad.cuh"
#include "kernels/patch.cuh"

namespace jp2cuda::kernels {

// Shows a block's quads, and their refinement bytes, as the 4x4 patches that these passes scan.
class QuadPatches {
 public:
  JP2_DEVICE QuadPatches(const HtJob& job, const BlockMemory& memory)
      : quads_(quads_of(job, memory)),
        refinements_(refinements_of(job, memory)),
        pitch_(i32(job.quad_pitch())),
        rows_(i32(job.quad_rows())) {}

  // The samples that the cleanup made significant. Patches outside the block are empty.
  JP2_DEVICE u32 cleanup(i32 stripe, i32 column) const {
    u32 mask = 0;
    for_each_quad(stripe, column,
                  [&](i32 index, int bit) { mask |= spread(Quad{quads_[index]}.rho()) << bit; });
    return mask;
  }

  // The ones that store() has been given.
  JP2_DEVICE u32 stored_ones(i32 stripe, i32 column) const {
    u32 mask = 0;
    for_each_quad(stripe, column, [&](i32 index, int bit) { mask |= spread(refinements_[index]) << bit; });
    return mask;
  }

  JP2_DEVICE void store(i32 stripe, i32 column, u32 ones, u32 negative) const {
    for_each_quad(stripe, column, [&](i32 index, int bit) {
      refinements_[index] = u8(gather(ones >> bit) | (gather(negative >> bit) << 4));
    });
  }

 private:
  // Between a quad's nibble and a patch shifted down to the quad's last sample.
  JP2_DEVICE static u32 spread(u32 n) {
    return ((n & 1) << 7) | ((n & 2) << 5) | ((n & 4) >> 1) | ((n & 8) >> 3);
  }
  JP2_DEVICE static u32 gather(u32 p) {
    return ((p >> 7) & 1) | ((p >> 5) & 2) | ((p << 1) & 4) | ((p << 3) & 8);
  }

  template <class Visit>
  JP2_DEVICE void for_each_quad(i32 stripe, i32 column, Visit visit) const {
    if (stripe < 0 || 2 * column >= pitch_) return;
    JP2_UNROLL
    for (int quad = 0; quad < 4; ++quad) {
      const int x = quad % 2;
      const int y = quad / 2;
      if (2 * stripe + y < rows_) {
        visit((2 * stripe + y) * pitch_ + 2 * column + x, patch::bit_of(2 * x + 1, 2 * y + 1));
      }
    }
  }

  const u16* quads_;
  u8* refinements_;
  i32 pitch_;
  i32 rows_;
};

// Calls read() for each sample of a mask, in scan order, and returns those for which it gave 1.
template <class Read>
JP2_DEVICE u32 read_for_each(u32 samples, Read read) {
  u32 ones = 0;
  while (samples) {
    const int bit = highest_bit(samples);
    samples ^= 1U << bit;
    ones |= read() << bit;
  }
  return ones;
}

// Returns the samples among `open` that SigProp makes significant.
JP2_DEVICE u32 propagate_ht_significance(ForwardReader& reader, const patch::Mask& significant, u32 open) {
  u32 found = 0;
  for (u32 todo = open & significant.neighbours(); todo;) {
    const int bit = highest_bit(todo);
    todo ^= 1U << bit;
    if (reader.bit()) {
      found |= 1U << bit;
      todo |= open & patch::later_neighbours(1U << bit);
    }
  }
  return found;
}

static __global__ void __launch_bounds__(tuning::kHtQuadThreads) decode_ht_refinement(const HtLaunch launch) {
  __shared__ BackwardReader::Ring rings;
  if (job_of_lane(launch) >= launch.count) return;
  const HtJob job = launch.jobs[job_of_lane(launch)];
  if (job.passes == 1) return;

  const u8* bytes = bytes_of(job, launch.memory);
  const i32 end = job.cleanup_bytes + job.refinement_bytes;
  ForwardReader sigprop(bytes + job.cleanup_bytes, bytes + end);
  BackwardReader magref(rings + threadIdx.x, bytes, job.cleanup_bytes, end, 0);
  const auto magref_bit = [&] {
    const u32 bit = magref.peek() & 1;
    magref.skip(1);
    return bit;
  };

  const QuadPatches patches(job, launch.memory);
  for (i32 stripe = 0; 4 * stripe < job.area.height; ++stripe) {
    const auto significant_at = [&](i32 column) {
      if (4 * column >= job.area.width) return 0U;
      return patch::with_rows(patches.cleanup(stripe, column),
                              patches.cleanup(stripe - 1, column) | patches.stored_ones(stripe - 1, column),
                              job.vertically_causal ? 0 : patches.cleanup(stripe + 1, column));
    };
    u32 left = 0;
    u32 right = significant_at(0);
    for (i32 column = 0; 4 * column < job.area.width; ++column) {
      const u32 here = right;
      right = significant_at(column + 1);
      const u32 inside =
          patch::first_rows(job.area.height - 4 * stripe) & patch::first_columns(job.area.width - 4 * column);
      const u32 found =
          propagate_ht_significance(sigprop, patch::Mask::between(left, here, right), inside & ~here);
      const u32 negative = read_for_each(found, [&] { return sigprop.bit(); });
      magref.fill(patch::kSize * patch::kSize);
      const u32 refined = job.passes == 3 ? read_for_each(inside & here, magref_bit) : 0;
      patches.store(stripe, column, found | refined, negative);
      left = here | found;
    }
  }
}

}  // namespace jp2cuda::kernels
