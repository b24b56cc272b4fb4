#include "core/plan/frame_plan.h"

#include "core/plan/streaming_writer.h"
#include "core/plan/tile_planner.h"
#include "kernels/tuning.h"

namespace jp2cuda {

void FramePlan::build(const Codestream& codestream, const Selection& selection, const OutputPlan& output,
                      const PlanSettings& settings, const ParallelFor& parallel_for) {
  output_ = &output;
  settings_ = settings;
  const std::vector<u32> tiles = tiles_touched(codestream.size(), output.windows(), selection.reduce);
  const WorkAllowance total(codestream.bytes().size(), output.sample_count());
  part_count_ = u32(std::min<std::size_t>(tiles.size(), 2 * settings.threads));
  if (parts_.size() < part_count_) parts_.resize(part_count_);

  const auto now = [&] {
    return settings.time_stages ? std::chrono::steady_clock::now() : std::chrono::steady_clock::time_point();
  };
  parallel_for(part_count_, [&](u32 index) {
    Part& part = parts_[index];
    WorkAllowance allowance = total;
    part.jobs.clear();
    part.parse_time = part.total_time = {};
    for (std::size_t i = tiles.size() * index / part_count_; i < tiles.size() * (index + 1) / part_count_;
         ++i) {
      const auto start = now();
      part.reader.read(codestream, tiles[i], selection, allowance);
      part.parse_time += now() - start;
      TilePlanner(codestream.size(), part.reader, tiles[i], output.windows(), selection.reduce, part.jobs)
          .plan();
      part.total_time += now() - start;
    }
  });
  join_parts();
  squads_.build(classic_, settings.multiprocessors * tuning::kClassicWarpsPerMultiprocessor /
                              settings.frames_in_flight);
  lay_out();
  cut_batches();
}

void FramePlan::join_parts() {
  coefficient_words_ = data_words_ = ht_scratch_units_ = ht_count_ = 0;
  classic_.clear();
  for (Part& part : std::span(parts_).first(part_count_)) {
    part.first_coefficient = coefficient_words_;
    part.first_data_word = data_words_;
    part.first_ht_scratch = ht_scratch_units_;
    for (kernels::ClassicJob job : part.jobs.classic) {
      job.area.offset += u32(part.first_coefficient);
      job.data += u32(part.first_data_word);
      classic_.push_back(job);
    }
    coefficient_words_ += part.jobs.coefficient_words;
    data_words_ += part.jobs.data_words;
    ht_scratch_units_ += part.jobs.ht_scratch_units;
    ht_count_ += part.jobs.ht.size();
  }
}

void FramePlan::lay_out() {
  u64 clears = 0;
  u64 levels = 0;
  u64 finishes = 0;
  for (const Part& part : parts()) {
    clears += part.jobs.clears.size();
    for (const auto& list : part.jobs.levels) levels += list.size();
    for (const auto& list : part.jobs.finishes) finishes += list.size();
  }
  Arena arena;
  arena.take(4 * data_words_ + kernels::kStagingSlack);
  offsets_.clears = arena.take(clears * sizeof(kernels::BlockArea));
  offsets_.classic = arena.take(classic_.size() * sizeof(kernels::ClassicJob));
  offsets_.squads = arena.take(squads_.squads().size_bytes());
  offsets_.ht = arena.take(ht_count_ * sizeof(kernels::HtJob));
  offsets_.levels = arena.take(levels * sizeof(kernels::LevelJob));
  offsets_.finishes = arena.take(finishes * sizeof(kernels::FinishJob));
  offsets_.targets = arena.take(output_->windows().size() * sizeof(kernels::ComponentTarget));
  offsets_.maps = arena.take(output_->map_count() * sizeof(kernels::MapJob));
  offsets_.palette = arena.take(output_->palette().size() * sizeof(i32));
  staged_bytes_ = arena.size();
  offsets_.coefficients = arena.take(4 * coefficient_words_);
  // The two block coders run one after the other, and so share their scratch memory.
  offsets_.block_scratch = arena.take(16 * std::max(squads_.scratch_units(), ht_scratch_units_));
  offsets_.channel_scratch = arena.take(output_->scratch_bytes());
  device_bytes_ = arena.size();
}

// The batches tile the code-block bytes without gaps, so each is one upload however many tiles it spans.
void FramePlan::cut_batches() {
  const u64 total = 4 * data_words_;
  const u64 wanted = std::clamp(total * settings_.frames_in_flight / tuning::kUploadsInFlight,
                                tuning::kSmallestUpload, tuning::kLargestUpload);
  batches_.assign(1, {});
  for (u32 p = 0; p < part_count_; ++p) {
    const std::vector<StagedCopy>& copies = parts_[p].jobs.copies;
    const auto start_of = [&](const StagedCopy& copy) {
      return 4 * parts_[p].first_data_word + copy.to - (copy.link ? 4 : 0);
    };
    for (auto next = copies.begin();; ++next) {
      const u64 from = batches_.back().range.offset;
      next = std::partition_point(next, copies.end(),
                                  [&](const StagedCopy& copy) { return start_of(copy) < from + wanted; });
      if (next == copies.end() || total - start_of(*next) < wanted / 2) break;
      const Cursor cut{p, u32(next - copies.begin())};
      batches_.back().end = cut;
      batches_.back().range.bytes = start_of(*next) - from;
      batches_.push_back({cut, {}, {start_of(*next), 0}});
    }
  }
  batches_.back().end = {part_count_, 0};
  batches_.back().range.bytes = offsets_.clears - batches_.back().range.offset;
}

FramePlan::Range FramePlan::stage_batch(u32 batch_index, u8* staging) const {
  constexpr u8 kTerminator[] = {0xFF, 0xFF};
  const Batch& batch = batches_[batch_index];
  StreamingWriter writer(staging + batch.range.offset);
  for (u32 p = batch.begin.part; p <= batch.end.part && p < part_count_; ++p) {
    const std::vector<StagedCopy>& copies = parts_[p].jobs.copies;
    const std::size_t end = p == batch.end.part ? batch.end.copy : copies.size();
    for (std::size_t i = p == batch.begin.part ? batch.begin.copy : 0; i < end; ++i) {
      const StagedCopy& copy = copies[i];
      writer.pad_to(staging + 4 * parts_[p].first_data_word + copy.to - (copy.link ? 4 : 0));
      if (copy.link) writer.write(&copy.link, 4);
      writer.write(copy.from, copy.length);
      if (copy.terminate) writer.write(kTerminator, 2);
    }
  }
  return batch.range;
}

bool FramePlan::addressable() const {
  constexpr u64 kMostUnits = u64(1) << 31;
  return std::max({coefficient_words_, data_words_, ht_scratch_units_, squads_.scratch_units()}) < kMostUnits;
}

std::string FramePlan::damage() const {
  for (const Part& part : parts()) {
    if (!part.jobs.damage.empty()) return part.jobs.damage;
  }
  return {};
}

double FramePlan::parse_share() const {
  double parse = 0;
  double total = 0;
  for (const Part& part : parts()) {
    parse += part.parse_time.count();
    total += part.total_time.count();
  }
  return total > 0 ? parse / total : 0;
}

u32 Launches::tile_at(u64 coefficient) const {
  const auto after = std::partition_point(tile_starts.begin(), tile_starts.end(), [&](const auto& start) {
    return start.coefficient <= coefficient;
  });
  return std::prev(after)->tile;
}

}  // namespace jp2cuda
