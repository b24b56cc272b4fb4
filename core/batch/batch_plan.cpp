#include "core/batch/batch_plan.h"

#include "core/base/tuning.h"

namespace jp2cuda {

void BatchPlan::begin(std::span<const Slice> slices, LayoutCache& layouts, const Device& device,
                      const Team& team) {
  reader_.find_layouts(slices, layouts, team);
  uploads_ = {};
  downloads_ = Downloads(device, slices.size() == 1);
  direct_.clear();
  for (const BatchReader::ParsedPicture& picture : reader_.pictures()) {
    const Bytes bytes = picture.codestream;
    const bool is_direct = bytes.size() >= tuning::kMinDirectUpload && device.is_pinned(bytes);
    direct_.push_back(is_direct ? std::optional(uploads_.add_pinned(bytes)) : std::nullopt);
  }
}

void BatchPlan::complete(LayoutCache& layouts, const Load& load, const Team& team) {
  const std::size_t numbered = reader_.pictures().size();
  reader_.read_packets(layouts, team);
  load_ = load;
  channel_scratch_ = Arena();
  runs_.clear();
  blocks_.clear();
  pictures_.clear();
  colors_.clear();
  packer_.clear();
  totals_ = {};
  totals_.narrow_levels = kNarrowLevels;
  for (const BatchReader::ParsedPicture& picture : reader_.pictures()) {
    for (const auto& run : picture.runs) {
      for (const JobLists::Tile& tile : run->jobs.tiles) {
        totals_.zero_row = std::max(totals_.zero_row, tile.layout->widest_band);
      }
    }
  }
  totals_.clears = ceil_div(totals_.zero_row, tuning::kClearJobWords);

  for (const BatchReader::ParsedPicture& picture : reader_.pictures()) place_picture(picture);
  const u32 warps = load.batches < tuning::kCrowdOfBatches ? tuning::kClassicWarpsPerMultiprocessor
                                                           : tuning::kCrowdedWarpsPerMultiprocessor;
  packer_.pack(load.multiprocessors * warps / load.batches, load.batches == 1 ? team : Team());
  place_tables();
  place_coefficients();
  place_buffers(numbered);
}

void BatchPlan::place_picture(const BatchReader::ParsedPicture& picture) {
  std::optional<Uploads::Slot> codestream = direct_[picture.number];
  if (!codestream && !picture.codestream.empty()) codestream = uploads_.add_copied(picture.codestream);
  for (const auto& run : picture.runs) place_run(run->jobs, codestream);

  const OutputPlan& output = picture.layout->output;
  const Destination& destination = picture.slice.task->request.destination;
  pictures_.push_back(
      {downloads_.add(destination.memory, output.slice_of(destination.planes), output.plane_sizes()),
       channel_scratch_.take(output.scratch_bytes())});
  totals_.targets += output.windows().size();
  totals_.maps += output.map_count();
  totals_.palette += output.palette().size();
  totals_.packs += output.pack_count();
  if (output.color() && std::ranges::count(colors_, output.color(), &ColorOffset::stage) == 0) {
    colors_.push_back({output.color()});
  }
}

void BatchPlan::place_run(const JobLists& jobs, const std::optional<Uploads::Slot>& codestream) {
  runs_.push_back({&jobs, totals_.targets, totals_.coefficients});
  for (const BlockLists& share : jobs.shares()) place_blocks(share, codestream);
  for (u32 tier = 0; tier <= kWideTier; ++tier) totals_.coefficients[tier] += jobs.coefficients[tier];
  for (u32 launch = 0; launch < wavelet_launch::kCount; ++launch) {
    totals_.wavelet[launch].jobs += jobs.wavelet[launch].jobs;
    totals_.wavelet[launch].strip_rows += jobs.wavelet[launch].strip_rows;
  }
}

void BatchPlan::place_blocks(const BlockLists& jobs, const std::optional<Uploads::Slot>& codestream) {
  const BlockInput& input = jobs.input;
  const Uploads::Slot moved = codestream ? uploads_.add_joined(input.moved_bytes())
                                         : uploads_.add_gathered(input.gathered(), input.moved_bytes());
  blocks_.push_back({&jobs, codestream.value_or(Uploads::Slot{}), moved, totals_, totals_.coefficients});
  packer_.add(jobs);
  totals_.joins += input.joins().size();
  totals_.segments += jobs.segments.size();
  totals_.classic += jobs.classic.size();
  totals_.ht += jobs.ht.size();
  totals_.clears += jobs.clears.size();
  totals_.ht_scratch_units += jobs.ht_scratch_units;
  totals_.narrow_levels = std::min(totals_.narrow_levels, jobs.narrow_levels);
  totals_.styled |= jobs.styled;
  totals_.ht_refinement |= jobs.ht_refinement;
}

void BatchPlan::place_tables() {
  using namespace kernels;
  tables_.joins = uploads_.add_table(totals_.joins * sizeof(JoinJob));
  tables_.segments = uploads_.add_table(totals_.segments * sizeof(CodewordSegment));
  tables_.classic = uploads_.add_table(totals_.classic * sizeof(ClassicJob));
  tables_.order = uploads_.add_table(totals_.classic * sizeof(u32));
  tables_.warps = uploads_.add_table(packer_.warps().size_bytes());
  tables_.ht = uploads_.add_table(totals_.ht * sizeof(HtJob));
  tables_.clears = uploads_.add_table(totals_.clears * sizeof(BlockArea));
  tables_.outputs = uploads_.add_table(0);
  u64 wavelet_jobs = 0;
  for (u32 launch = 0; launch < wavelet_launch::kCount; ++launch) {
    wavelet_jobs += totals_.wavelet[launch].jobs;
    const u64 level_bytes = wavelet_launch::has_any_levels(launch) ? sizeof(AnyLevel) : 0;
    if (const u64 jobs = totals_.wavelet[launch].jobs) {
      tables_.wavelet[launch] = uploads_.add_table(jobs * (wavelet_launch::job_bytes(launch) + level_bytes));
    }
  }
  tables_.targets = uploads_.add_table(totals_.targets * sizeof(ComponentTarget));
  tables_.maps = uploads_.add_table(totals_.maps * sizeof(MapJob));
  tables_.palette = uploads_.add_table(totals_.palette * sizeof(i32));
  tables_.packs = uploads_.add_table(totals_.packs * sizeof(PackJob));
  tables_.copies = uploads_.add_table(downloads_.copy_jobs() * sizeof(CopyJob));
  for (ColorOffset& color : colors_) color.tables = uploads_.add_table(color.stage->table_bytes());
  has_late_outputs_ = load_.batches == 1 && wavelet_jobs >= tuning::kMinLateWaveletJobs;
}

void BatchPlan::place_coefficients() {
  coefficients_ = Arena();
  coefficients_.take(sizeof(u32) * totals_.zero_row);
  for (u32 tier = 0; tier <= kWideTier; ++tier) {
    const u64 size = coefficient_size(tier);
    offsets_.tiers[tier] = coefficients_.take(size * totals_.coefficients[tier]) / size;
  }
}

ByTier<u32> BatchPlan::tier_starts(const ByTier<u64>& of_run, const ByTier<u64>& of_tile) const {
  ByTier<u32> starts;
  for (u32 tier = 0; tier <= kWideTier; ++tier) {
    starts[tier] = u32(offsets_.tiers[tier] + of_run[tier] + of_tile[tier]);
  }
  return starts;
}

// The block decoders have ended before the wavelet starts, so what it writes takes the place of their scratch
// memory. With red zones it does not, since each would run into the other's.
void BatchPlan::place_buffers(std::size_t pictures) {
  device_ = Arena();
  device_.take(uploads_.device_bytes());
  Arena with_scratch = device_;
  offsets_.classic_scratch = with_scratch.take(16 * packer_.scratch_units());
  offsets_.ht_scratch = with_scratch.take(16 * totals_.ht_scratch_units);
  if (kRedZoneBytes > 0) device_ = with_scratch;
  offsets_.channel_scratch = device_.take(channel_scratch_.size());
  offsets_.downloads = device_.take(downloads_.device_bytes());
  if (with_scratch.size() > device_.size()) device_ = with_scratch;

  pinned_ = Arena();
  pinned_.take(uploads_.staging_bytes());
  damage_offset_ = pinned_.take(pictures * sizeof(u32));
  download_offset_ = pinned_.take(downloads_.staging_bytes());

  constexpr u64 kMaxOffset = u64(1) << 31;  // in a job
  if (std::max({uploads_.device_bytes(), coefficients_.size() / sizeof(u32), packer_.scratch_units(),
                totals_.ht_scratch_units}) >= kMaxOffset) {
    fail(Code::out_of_memory, "two rows of the picture are too much to decode at once; choose a region");
  }
}

void BatchPlan::set_red_zones(Stream& stream, u8* device) const {
  if (kRedZoneBytes == 0) return;
  stream.clear_red_zones();
  stream.add_red_zones(device, device_red_zones());
}

Launches BatchPlan::upload_rest(const Uploader& uploader, u8* device, u8* pinned, const Team& team) {
  Launches launches;
  if (kRedZoneBytes > 0) launches.coefficient_red_zones = coefficient_red_zones();
  const auto write_tables = [&] {
    write_block_tables(device, pinned, launches, team);
    if (!has_late_outputs_) write_output_tables(device, pinned, launches);
  };
  uploads_.send_staged(uploader, device, pinned,
                       has_late_outputs_ ? tables_.outputs : uploads_.staging_bytes(), write_tables, team,
                       load_.batches);

  for (const BatchReader::ParsedPicture& picture : reader_.pictures()) {
    u32* const damage = at_offset<u32>(pinned, damage_offset_) + picture.number;
    *damage = 0;
    launches.pictures.push_back({picture.slice.task, damage});
    for (const auto& run : picture.runs) picture.slice.task->blocks += run->jobs.block_count();
  }
  launches.bytes_uploaded = uploads_.bytes_sent();
  return launches;
}

void BatchPlan::upload_late(const Uploader& uploader, u8* device, u8* pinned, Launches& launches) {
  write_output_tables(device, pinned, launches);
  uploads_.send(uploader, device, pinned, tables_.outputs, uploads_.staging_bytes());
}

std::vector<ByteRange> BatchPlan::device_red_zones() const {
  std::vector<ByteRange> zones;
  device_.list_red_zones(0, zones);
  uploads_.list_red_zones(zones);
  downloads_.list_red_zones(offsets_.downloads, zones);
  channel_scratch_.list_red_zones(offsets_.channel_scratch, zones);
  return zones;
}

std::vector<ByteRange> BatchPlan::coefficient_red_zones() const {
  std::vector<ByteRange> zones;
  coefficients_.list_red_zones(0, zones);
  for (const RunOffsets& run : runs_) {
    for (const JobLists::Tile& tile : run.jobs->tiles) {
      const ByTier<u32> starts = tier_starts(run.first_coefficients, tile.first_coefficients);
      for (u32 tier = 0; tier <= kWideTier; ++tier) {
        const u64 size = coefficient_size(tier);
        tile.layout->tiers[tier].list_red_zones(size * starts[tier], zones, size);
      }
    }
  }
  return zones;
}

}  // namespace jp2cuda
