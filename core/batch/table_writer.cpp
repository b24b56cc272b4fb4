// Joins a batch's job lists into the tables that the kernels read, and makes the launches.
#include <bit>

#include "core/base/tuning.h"
#include "core/batch/batch_plan.h"

namespace jp2cuda {
namespace {

using Queue = std::vector<kernels::Launch>;

// Turns a list's own input offsets into the batch's.
struct InputBase {
  u32 codestream;
  u32 moved;

  u32 operator()(u32 offset) const {
    return offset + (offset & BlockInput::kMoved ? moved - BlockInput::kMoved : codestream);
  }
};

// Turns a tile's own bands into the batch's.
struct BandBase {
  ByTier<u32> starts;
  const SubbandWindow* windows;
  const JobLists::Subband* subbands;

  void apply(kernels::Band (&bands)[4], const BandSource (&sources)[4]) const {
    for (u32 i = 0; i < 4; ++i) {
      const BandSource source = sources[i];
      if (source == kFromLevelBelow) {
        bands[i].offset += starts[kWideTier];
      } else if (source != kFromZeros && subbands[source].has_data) {
        bands[i].offset += starts[windows[source].tier];
        bands[i].half_step = subbands[source].half_step;
      } else {
        bands[i] = {0, 0};
      }
    }
  }
};

// One wavelet launch's table, while it is written.
struct StripTable {
  u8* jobs = nullptr;
  kernels::AnyLevel* levels = nullptr;  // after the jobs, if the launch has them
  u32 count = 0;
  u32 strips = 0;
  u32 strip_height = 0;

  template <class Job>
  void add(Job& job, const TileLayout& layout, u32 any_level) {
    if (levels) levels[count] = layout.any_levels[any_level];
    job.grid.first_strip = strips;
    strips += job.grid.across() * job.grid.down(strip_height);
    reinterpret_cast<Job*>(jobs)[count++] = job;
  }
};

}  // namespace

class BatchPlan::TableWriter {
 public:
  TableWriter(const BatchPlan& plan, u8* device, u8* pinned)
      : plan_(plan), totals_(plan.totals_), at_(plan.tables_), staging_(pinned), device_(device) {}

  // Threads may do this for different lists at once.
  void write_list(const BlockOffsets& list) const {
    const InputBase base{u32(plan_.uploads_.offset_of(list.codestream)),
                         u32(plan_.uploads_.offset_of(list.moved))};
    const ByTier<u32> starts = plan_.tier_starts(list.first_coefficients);
    write_segments(list, base);
    BlockLists::Stretch done{};
    for (const BlockLists::Stretch& stretch : list.jobs->stretches) {
      write_blocks(list, base, done, stretch, {starts[stretch.tier], plan_.is_narrow(stretch.tier)});
      done = stretch;
    }
  }

  // All that the lists do not have a share in.
  void write_block_launches(Launches& launches) const {
    if (totals_.joins > 0) {
      launches.serial.emplace_back(
          kernels::JoinLaunch{on_device<kernels::JoinJob>(at_.joins), u32(totals_.joins), device_});
    }
    const kernels::Clears clears = write_zero_row();
    write_ht(clears, launches);
    write_classic(totals_.ht > 0 ? kernels::Clears{} : clears, launches);
  }

  void write_output_launches(Launches& launches) const {
    write_outputs(launches.pack);
    write_wavelet(launches.wavelet);
  }

 private:
  using StripTables = std::array<StripTable, wavelet_launch::kCount>;

  // Turns the areas of a stretch's blocks into the batch's.
  struct AreaBase {
    u32 offset;
    bool is_narrow;

    void apply(kernels::BlockArea& area) const {
      area.offset += offset;
      area.is_narrow = is_narrow;
    }
  };

  void write_segments(const BlockOffsets& list, InputBase base) const {
    const BlockLists& jobs = *list.jobs;
    const Lengths& before = list.before;
    std::ranges::transform(jobs.input.joins(), table<kernels::JoinJob>(at_.joins) + before.joins,
                           [&](kernels::JoinJob job) {
                             return kernels::JoinJob{base(job.from), base(job.to), job.length};
                           });
    std::ranges::transform(jobs.segments, table<kernels::CodewordSegment>(at_.segments) + before.segments,
                           [&](kernels::CodewordSegment segment) {
                             return kernels::CodewordSegment{base(segment.offset), segment.length};
                           });
  }

  // Those of `stretch`, which follows `previous`.
  void write_blocks(const BlockOffsets& list, InputBase input, const BlockLists::Stretch& previous,
                    const BlockLists::Stretch& stretch, AreaBase areas) const {
    const BlockLists& jobs = *list.jobs;
    const Lengths& before = list.before;
    auto* const clears = table<kernels::BlockArea>(at_.clears) + before.clears;
    for (u32 i = previous.clears_end; i < stretch.clears_end; ++i) areas.apply(clears[i] = jobs.clears[i]);
    auto* const classic = table<kernels::ClassicJob>(at_.classic) + before.classic;
    for (u32 i = previous.classic_end; i < stretch.classic_end; ++i) {
      kernels::ClassicJob& job = classic[i] = jobs.classic[i];
      areas.apply(job.area);
      job.segment.offset = input(job.segment.offset);
      job.later_segments += u32(before.segments);
    }
    auto* const ht = table<kernels::HtJob>(at_.ht) + before.ht;
    for (u32 i = previous.ht_end; i < stretch.ht_end; ++i) {
      kernels::HtJob& job = ht[i] = jobs.ht[i];
      areas.apply(job.area);
      job.data = input(job.data);
      job.scratch += u32(before.ht_scratch_units);
    }
  }

  // Its jobs come before the lists'. Returns them all.
  kernels::Clears write_zero_row() const {
    auto* out = table<kernels::BlockArea>(at_.clears);
    for (u32 x = 0; x < totals_.zero_row; x += tuning::kClearJobWords) {
      *out++ = {x, u16(std::min(totals_.zero_row - x, tuning::kClearJobWords)), 1, 0};
    }
    return {on_device<kernels::BlockArea>(at_.clears), u32(totals_.clears)};
  }

  void write_ht(kernels::Clears clears, Launches& launches) const {
    if (totals_.ht == 0) return;
    const u64 warps = u64(plan_.load_.multiprocessors) * tuning::kHtWarpsPerMultiprocessor;
    const auto lanes = u32(std::min<u64>(ceil_div(totals_.ht * plan_.load_.batches, warps), tuning::kWarp));
    using Step = kernels::HtLaunch::Step;
    for (const Step step : {Step::quads, Step::refinement, Step::samples}) {
      if (step == Step::refinement && !totals_.ht_refinement) continue;
      (step == Step::samples ? launches.coefficients : launches.serial)
          .emplace_back(kernels::HtLaunch{step, on_device<kernels::HtJob>(at_.ht), u32(totals_.ht), lanes,
                                          block_memory(plan_.offsets_.ht_scratch), clears});
    }
  }

  void write_classic(kernels::Clears clears, Launches& launches) const {
    const auto warps = plan_.packer_.warps();
    if (warps.empty() && clears.count == 0) return;
    plan_.packer_.write_order(table<u32>(at_.order));
    std::copy(warps.begin(), warps.end(), table<kernels::ClassicWarp>(at_.warps));
    kernels::ClassicLaunch launch{kernels::ClassicLaunch::Step::passes,
                                  on_device<kernels::ClassicJob>(at_.classic),
                                  on_device<u32>(at_.order),
                                  on_device<kernels::CodewordSegment>(at_.segments),
                                  on_device<kernels::ClassicWarp>(at_.warps),
                                  u32(warps.size()),
                                  totals_.styled,
                                  block_memory(plan_.offsets_.classic_scratch),
                                  clears,
                                  plan_.packer_.has_solos()};
    if (!warps.empty()) launches.serial.emplace_back(launch);
    launch.step = kernels::ClassicLaunch::Step::coefficients;
    launches.coefficients.emplace_back(launch);
  }

  // After the targets.
  void write_wavelet(Queue& launches) const {
    StripTables tables;
    for (u32 launch = 0; launch < wavelet_launch::kCount; ++launch) {
      if (totals_.wavelet[launch].jobs == 0) continue;
      tables[launch] = {
          table<u8>(at_.wavelet[launch]),
          wavelet_launch::has_any_levels(launch) ? table<kernels::AnyLevel>(levels_of(launch)) : nullptr, 0,
          0, strip_height(totals_.wavelet[launch].strip_rows)};
    }
    for (const RunOffsets& run : plan_.runs_) {
      for (const JobLists::Tile& tile : run.jobs->tiles) write_strips(run, tile, tables);
    }
    for (u32 launch = 0; launch < wavelet_launch::kCount; ++launch) {
      if (tables[launch].count > 0) launches.push_back(wavelet_launch_of(launch, tables[launch]));
    }
  }

  // The wavelet's targets, and the map and pack steps.
  void write_outputs(Queue& launches) const {
    auto* targets = table<kernels::ComponentTarget>(at_.targets);
    kernels::MapLaunch maps{on_device<kernels::MapJob>(at_.maps), 0, 0, on_device<i32>(at_.palette)};
    kernels::PackLaunch packs{on_device<kernels::PackJob>(at_.packs), 0, 0};
    u32 palette_entries = 0;
    for (std::size_t i = 0; i < plan_.pictures_.size(); ++i) {
      const OutputPlan& output = plan_.reader_.pictures()[i].layout->output;
      const PictureOffsets& offsets = plan_.pictures_[i];
      OutputJobs jobs =
          output.jobs(plan_.downloads_.device_planes(offsets.first_plane, output.plane_sizes().size()),
                      device_ + plan_.offsets_.channel_scratch + offsets.channel_scratch);
      targets = std::copy(jobs.targets.begin(), jobs.targets.end(), targets);
      for (kernels::MapJob& job : jobs.maps) {
        job.first_entry += palette_entries;
        append(job, maps, at_.maps);
      }
      std::copy(output.palette().begin(), output.palette().end(), table<i32>(at_.palette) + palette_entries);
      palette_entries += u32(output.palette().size());
      for (kernels::PackJob& job : jobs.packs) {
        if (const ColorStage* stage = output.color()) {
          job.tables = stage->tables_at(
              on_device<u8>(std::ranges::find(plan_.colors_, stage, &ColorOffset::stage)->tables));
        }
        append(job, packs, at_.packs);
      }
    }
    for (const auto [stage, offset] : plan_.colors_) stage->copy_tables(table<u8>(offset));
    if (maps.blocks > 0) launches.emplace_back(maps);
    if (packs.count == 1) launches.emplace_back(*table<kernels::PackJob>(at_.packs));
    if (packs.count > 1) launches.emplace_back(packs);
  }

  template <class T>
  T* table(u64 offset) const {
    return at_offset<T>(staging_, offset);
  }

  template <class T>
  const T* on_device(u64 offset) const {
    return at_offset<T>(device_, plan_.uploads_.staging_offset() + offset);
  }

  kernels::BlockMemory block_memory(u64 scratch) const {
    return {device_, nullptr, device_ + scratch, table<u32>(plan_.damage_offset_)};
  }

  // Gives a job the launch's next thread blocks.
  template <class Job, class Launch>
  void append(Job& job, Launch& launch, u64 table_offset) const {
    job.first_block = launch.blocks;
    launch.blocks += job.blocks();
    table<Job>(table_offset)[launch.count++] = job;
  }

  u32 strip_height(u64 strip_rows) const {
    const u64 threads = u64(plan_.load_.multiprocessors) * tuning::kWaveletThreadsPerMultiprocessor /
                        std::min(plan_.load_.batches, tuning::kWaveletLaunchesAtOnce);
    return u32(std::bit_floor(
        std::clamp<u64>(strip_rows / threads, tuning::kMinStripHeight, tuning::kMaxStripHeight)));
  }

  void write_strips(const RunOffsets& run, const JobLists::Tile& tile, StripTables& tables) const {
    const BandBase base{plan_.tier_starts(run.first_coefficients, tile.first_coefficients),
                        tile.layout->subbands.data(), run.jobs->subbands.data() + tile.first_subband};
    for (const LevelStep& step : tile.layout->levels) {
      kernels::LevelJob job = step.job;
      base.apply(job.bands, step.sources);
      job.target.offset += base.starts[kWideTier];
      tables[step.launch].add(job, *tile.layout, step.any_level);
    }
    for (const FinishStep& step : tile.layout->finishes) {
      kernels::FinishJob job = step.job;
      for (u32 c = 0; c < std::size(job.bands); ++c) base.apply(job.bands[c], step.sources[c]);
      job.target_x += u32(tile.shift_x >> step.spacing_x_log2);
      job.target_y += u32(tile.shift_y >> step.spacing_y_log2);
      job.first_target += u32(run.first_target);
      tables[step.launch].add(job, *tile.layout, step.any_level);
    }
  }

  u64 levels_of(u32 launch) const {
    return at_.wavelet[launch] + totals_.wavelet[launch].jobs * wavelet_launch::job_bytes(launch);
  }

  kernels::Launch wavelet_launch_of(u32 launch, const StripTable& own) const {
    const bool reversible = wavelet_launch::is_reversible(launch);
    const auto* levels = own.levels ? on_device<kernels::AnyLevel>(levels_of(launch)) : nullptr;
    const bool is_narrow = !levels && plan_.is_narrow(wavelet_launch::depth_of(launch));
    if (launch < wavelet_launch::kFirstFinish) {
      return kernels::LevelLaunch{on_device<kernels::LevelJob>(at_.wavelet[launch]),
                                  own.count,
                                  own.strips,
                                  own.strip_height,
                                  reversible,
                                  nullptr,
                                  levels,
                                  is_narrow};
    }
    return kernels::FinishLaunch{
        on_device<kernels::FinishJob>(at_.wavelet[launch]),
        own.count,
        own.strips,
        own.strip_height,
        reversible,
        wavelet_launch::has_color_transform(launch),
        nullptr,
        on_device<kernels::ComponentTarget>(at_.targets),
        std::ranges::any_of(std::span(table<kernels::ComponentTarget>(at_.targets), totals_.targets),
                            &kernels::ComponentTarget::has_floats),
        levels,
        is_narrow};
  }

  const BatchPlan& plan_;
  const Totals& totals_;
  const TableOffsets& at_;
  u8* staging_;
  u8* device_;
};

void BatchPlan::write_block_tables(u8* device, u8* pinned, Launches& launches, const Team& team) const {
  const TableWriter writer(*this, device, pinned);
  const Team writers = team.limited_to((totals_.classic + totals_.ht) / tuning::kJobsPerTableThread);
  writers.for_each(u32(1 + blocks_.size()), [&](u32 index) {
    index == 0 ? writer.write_block_launches(launches) : writer.write_list(blocks_[index - 1]);
  });
}

void BatchPlan::write_output_tables(u8* device, u8* pinned, Launches& launches) {
  downloads_.bind(device + offsets_.downloads, pinned + download_offset_,
                  at_offset<kernels::CopyJob>(pinned, tables_.copies),
                  at_offset<kernels::CopyJob>(device, uploads_.staging_offset() + tables_.copies));
  TableWriter(*this, device, pinned).write_output_launches(launches);
  launches.downloads = std::move(downloads_);
}

}  // namespace jp2cuda
