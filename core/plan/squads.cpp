#include "core/plan/squads.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "kernels/tuning.h"

namespace jp2cuda {
namespace {

constexpr u32 kLengthClasses = 128;
constexpr u32 kShapeClasses = 9;
constexpr u32 kKeys = kShapeClasses * 3 * kLengthClasses;

u32 patches_across(const kernels::ClassicJob& job) { return ceil_div<u32>(job.area.width, 4); }
u32 stripes(const kernels::ClassicJob& job) { return ceil_div<u32>(job.area.height, 4); }

// In units of a byte of code; passing over a patch costs about a quarter of one.
u64 cost_of(const kernels::ClassicJob& job) {
  return job.bytes + patches_across(job) * stripes(job) * job.passes / 4 + 1;
}

// A logarithm in steps of an eighth of an octave.
u32 length_class(u32 bytes) {
  const u32 octave = std::bit_width(bytes | 8) - 4;
  return std::min(8 * octave + (bytes >> octave), kLengthClasses - 1);
}

// Low keys go first: the wide blocks, and among them the long ones.
u16 key_of(const kernels::ClassicJob& job) {
  const u32 shape = std::bit_width(patches_across(job) - 1);
  return u16(kKeys - 1 - ((shape * 3 + job.passes % 3) * kLengthClasses + length_class(job.bytes)));
}

}  // namespace

void SquadBuilder::sort(std::span<const kernels::ClassicJob> jobs) {
  keys_.resize(jobs.size());
  order_.resize(jobs.size());
  starts_.assign(kKeys, 0);
  for (std::size_t i = 0; i < jobs.size(); ++i) ++starts_[keys_[i] = key_of(jobs[i])];
  u32 total = 0;
  for (u32& start : starts_) total += std::exchange(start, total);
  for (u32 i = 0; i < jobs.size(); ++i) order_[starts_[keys_[i]]++] = i;
}

void SquadBuilder::build(std::span<const kernels::ClassicJob> jobs, u32 warps) {
  squads_.clear();
  scratch_units_ = 0;
  if (jobs.empty()) return;
  sort(jobs);
  u64 total = 0;
  for (const kernels::ClassicJob& job : jobs) total += cost_of(job);
  const u64 share = total / std::max(warps, 1U);

  u64 cost = 0;
  for (u32 i = 0; i < order_.size(); ++i) {
    const kernels::ClassicJob& job = jobs[order_[i]];
    const bool same_kind =
        i > 0 && keys_[order_[i]] / kLengthClasses == keys_[order_[i - 1]] / kLengthClasses;
    if (!same_kind || squads_.back().lanes == tuning::kWarp || cost + cost_of(job) / 2 > share) {
      squads_.push_back({i, 0, 0, 0, 0, 0});
      cost = 0;
    }
    kernels::Squad& squad = squads_.back();
    squad.across = std::max(squad.across, u16(patches_across(job)));
    squad.stripes = std::max(squad.stripes, u16(stripes(job)));
    squad.planes = std::max(squad.planes, u8(job.planes()));
    ++squad.lanes;
    cost += cost_of(job);
  }
  for (kernels::Squad& squad : squads_) {
    squad.scratch = u32(scratch_units_);
    scratch_units_ += round_up(squad.scratch_units(), 8);  // to whole cache lines
  }
}

}  // namespace jp2cuda
