// Joins the parts of a FramePlan into the tables that the kernels read, and makes the launches.
#include "core/plan/frame_plan.h"
#include "kernels/tuning.h"

namespace jp2cuda {
namespace {

void rebase(kernels::LevelJob& job, u32 base) {
  for (kernels::Band& band : job.bands) band.offset += base;
  job.target.offset += base;
}

void rebase(kernels::FinishJob& job, u32 base) {
  for (auto& bands : job.bands) {
    for (kernels::Band& band : bands) band.offset += base;
  }
}

// One wavelet launch's part of a table.
template <class Job>
struct Strips {
  const Job* jobs;  // on the device
  u32 count = 0;
  u32 threads = 0;
  u32 height = 0;
};

}  // namespace

class FramePlan::TableWriter {
 public:
  TableWriter(const FramePlan& plan, u8* staging, u8* device, u32* damage)
      : plan_(plan),
        at_(plan.offsets_),
        staging_(staging),
        device_(device),
        memory_{at_offset<u32>(device, 0), at_offset<u32>(device, at_.coefficients),
                device + at_.block_scratch, damage} {}

  kernels::Clears write_clears() const {
    auto* out = at_offset<kernels::BlockArea>(staging_, at_.clears);
    u32 count = 0;
    for (const Part& part : plan_.parts()) {
      for (kernels::BlockArea area : part.jobs.clears) {
        area.offset += u32(part.first_coefficient);
        out[count++] = area;
      }
    }
    return {at_offset<kernels::BlockArea>(device_, at_.clears), count};
  }

  void write_ht(kernels::Clears clears, std::vector<kernels::Launch>& launches) const {
    if (plan_.ht_count_ == 0) return;
    auto* out = at_offset<kernels::HtJob>(staging_, at_.ht);
    for (const Part& part : plan_.parts()) {
      for (kernels::HtJob job : part.jobs.ht) {
        job.area.offset += u32(part.first_coefficient);
        job.data += u32(part.first_data_word);
        job.scratch += u32(part.first_ht_scratch);
        *out++ = job;
      }
    }
    const u64 warps = u64(plan_.settings_.multiprocessors) * tuning::kHtWarpsPerMultiprocessor;
    const auto lanes = u32(
        std::min<u64>(ceil_div(plan_.ht_count_ * plan_.settings_.frames_in_flight, warps), tuning::kWarp));
    using Step = kernels::HtLaunch::Step;
    for (const Step step : {Step::quads, Step::refinement, Step::samples}) {
      if (step == Step::refinement && !in_any_part(&JobLists::ht_refinement)) continue;
      launches.emplace_back(kernels::HtLaunch{step, at_offset<kernels::HtJob>(device_, at_.ht),
                                              u32(plan_.ht_count_), lanes, memory_, clears});
    }
  }

  void write_classic(kernels::Clears clears, std::vector<kernels::Launch>& launches) const {
    const auto squads = plan_.squads_.squads();
    if (squads.empty() && clears.count == 0) return;
    auto* out = at_offset<kernels::ClassicJob>(staging_, at_.classic);
    for (const u32 index : plan_.squads_.order()) *out++ = plan_.classic_[index];
    launches.emplace_back(kernels::ClassicLaunch{at_offset<kernels::ClassicJob>(device_, at_.classic),
                                                 stage(squads, at_.squads), u32(squads.size()),
                                                 in_any_part(&JobLists::styled), memory_, clears});
  }

  void write_levels(std::vector<kernels::Launch>& launches) const {
    u64 offset = at_.levels;
    for (u32 depth = kMostLevels; depth > 0; --depth) {
      for (const bool reversible : {false, true}) {
        const auto [jobs, count, threads, height] =
            write_strips(&JobLists::levels, JobLists::level_list(depth, reversible), offset);
        if (count == 0) continue;
        launches.emplace_back(
            kernels::LevelLaunch{jobs, count, threads, height, reversible, memory_.coefficients});
      }
    }
  }

  void write_finishes(const OutputJobs& output, std::vector<kernels::Launch>& launches) const {
    const kernels::ComponentTarget* targets = stage(std::span(output.targets), at_.targets);
    u64 offset = at_.finishes;
    for (const bool color_transform : {false, true}) {
      for (const bool reversible : {false, true}) {
        const auto [jobs, count, threads, height] =
            write_strips(&JobLists::finishes, JobLists::finish_list(color_transform, reversible), offset);
        if (count == 0) continue;
        launches.emplace_back(kernels::FinishLaunch{jobs, count, threads, height, reversible, color_transform,
                                                    memory_.coefficients, targets});
      }
    }
  }

  void write_pack(const OutputJobs& output, std::vector<kernels::Launch>& launches) const {
    u32 largest = 0;
    for (const kernels::MapJob& job : output.maps) largest = std::max(largest, job.width * job.height);
    if (largest > 0) {
      launches.emplace_back(
          kernels::MapLaunch{stage(std::span(output.maps), at_.maps), u32(output.maps.size()),
                             stage(std::span(plan_.output_->palette()), at_.palette), largest});
    }
    if (output.pack) launches.emplace_back(*output.pack);
  }

 private:
  // Returns where the values will be on the device.
  template <class T>
  const T* stage(std::span<const T> values, u64 offset) const {
    std::copy(values.begin(), values.end(), at_offset<T>(staging_, offset));
    return at_offset<T>(device_, offset);
  }

  bool in_any_part(bool JobLists::*flag) const {
    return std::any_of(plan_.parts().begin(), plan_.parts().end(),
                       [&](const Part& part) { return part.jobs.*flag; });
  }

  // Joins one list of every part, chooses the height of the strips, and numbers their threads. It is
  // written at `offset`, which moves past it.
  template <class Job, std::size_t kLists>
  Strips<Job> write_strips(std::array<std::vector<Job>, kLists> JobLists::*lists, u32 list,
                           u64& offset) const {
    u64 rows = 0;
    for (const Part& part : plan_.parts()) {
      for (const Job& job : (part.jobs.*lists)[list]) rows += u64(job.grid.across()) * job.grid.down(1);
    }
    if (rows == 0) return {};
    const u64 threads = u64(plan_.settings_.multiprocessors) * tuning::kWaveletThreadsPerMultiprocessor /
                        std::min(plan_.settings_.frames_in_flight, tuning::kWaveletLaunchesAtOnce);
    Strips<Job> strips{at_offset<Job>(device_, offset)};
    strips.height =
        u32(std::bit_floor(std::clamp<u64>(rows / threads, tuning::kShortestStrip, tuning::kTallestStrip)));
    auto* out = at_offset<Job>(staging_, offset);
    for (const Part& part : plan_.parts()) {
      for (Job job : (part.jobs.*lists)[list]) {
        rebase(job, u32(part.first_coefficient));
        job.grid.first_thread = strips.threads;
        strips.threads += job.grid.across() * job.grid.down(strips.height);
        out[strips.count++] = job;
      }
    }
    offset += strips.count * sizeof(Job);
    return strips;
  }

  const FramePlan& plan_;
  const Offsets& at_;
  u8* staging_;
  u8* device_;
  kernels::BlockMemory memory_;
};

Launches FramePlan::write_tables(u8* staging, u8* device, const std::vector<Plane>& planes,
                                 u32* damage) const {
  const TableWriter writer(*this, staging, device, damage);
  const OutputJobs output = output_->jobs(planes, device + offsets_.channel_scratch);
  Launches launches;
  const kernels::Clears clears = writer.write_clears();
  writer.write_ht(clears, launches.blocks);
  writer.write_classic(ht_count_ > 0 ? kernels::Clears{} : clears, launches.blocks);
  writer.write_levels(launches.wavelet);
  writer.write_finishes(output, launches.wavelet);
  writer.write_pack(output, launches.pack);
  launches.blocks_take_long = !classic_.empty();
  for (const Part& part : parts()) {
    for (const JobLists::TileStart& start : part.jobs.tile_starts) {
      launches.tile_starts.push_back({part.first_coefficient + start.coefficient, start.tile});
    }
  }
  return launches;
}

}  // namespace jp2cuda
