// A workload as a DCP or an IMF package, through jp2cudasrc and through its reading threads alone.
#include "core/media/read_ahead.h"
#include "tests/bench/memory.h"
#include "tests/bench/pipeline_rig.h"
#include "tests/media/writer.h"

namespace jp2cuda::bench {
namespace {

// A folder with a playlist that repeats one track file for longer than any measurement lasts.
class Package {
 public:
  explicit Package(const Job& job) : folder_(job.workload.first_file.parent_path() / job.setting) {
    using namespace testing;
    constexpr u64 kTrackBytes = 256 << 20;  // more than the processor's caches hold
    constexpr u64 kRepeats = 500;
    const Workload& workload = job.workload;
    const bool imf = job.setting == "imf";

    Track track{.wrapping = u8(imf ? 6 : 1), .encrypted = job.setting == "encrypted-dcp"};
    const u64 period = workload.frames.size() * workload.frames.size();  // of frame_at
    for (u64 n = 0; n < period; ++n) track.elements.push_back(workload.frames[workload.frame_at(n)]);
    track.edit_units = round_up(kTrackBytes / workload.frames[0].size(), period);

    const std::string resource =
        imf_resource(1, 0, track.edit_units, tag("RepeatCount", std::to_string(kRepeats)));
    const std::vector reels(kRepeats, dcp_asset("MainPicture", 1, 0, track.edit_units));
    write_package(folder_,
                  imf ? imf_playlist({imf_sequence("MainImageSequence", 1, resource)}) : dcp_playlist(reels),
                  {track});
  }
  ~Package() { remove_all(folder_); }
  Package(const Package&) = delete;
  Package& operator=(const Package&) = delete;

  media::Location location() const { return {.path = folder_, .keys = folder_ / "keys.txt"}; }

 private:
  std::filesystem::path folder_;
};

// The source submits frames as fast as they are taken, so the rig only watches them go by.
class PackageRig final : public PipelineRig {
 public:
  PackageRig(const Job& job, const media::Location& location) : PipelineRig(job, "jp2cudasrc name=src ! ") {
    pipeline().set("src", "location", location.path);
    pipeline().set("src", "keys", location.keys);
    play();
    wait_for(1);
  }

  void submit() override { wait_for(frames_received() + 1); }
  void drain() override { stop_metering(); }
  void keep(std::size_t frames) override { keep_from(0, frames); }
};

}  // namespace

void measure_package(const Job& job) {
  testing::share_cuda_context();
  const Package files(job);
  PackageRig rig(job, files.location());
  measure_flat_out(job, rig);
  rig.describe();
}

void measure_package_reading(const Job& job) {
  const Package files(job);
  const auto source = media::Reader::open(files.location(), {.all_frames = true});
  const std::size_t depth = media::read_ahead_depth(*source);

  constexpr std::size_t kKlvBytes = 4096;  // that are read with a frame
  const std::size_t slot_bytes = std::ranges::max(job.workload.frames, {}, &Data::size).size() + kKlvBytes;
  const std::shared_ptr<void> slots = allocate(depth * slot_bytes, job.input);
  const auto read = [&](u64 n) {
    return source->read(n % source->frame_count(), media::Eye::left, [&](std::size_t size) {
      return std::span(static_cast<u8*>(slots.get()) + n % depth * slot_bytes, size);
    });
  };

  media::ReadAhead<std::span<u8>> reader(~u64(0), depth, read);
  Meter meter(depth, Meter::kRun, job.runs);
  for (u64 n = 0; !meter.done(); ++n) {
    const std::span<u8> frame = reader.next();
    if (n < depth && !std::ranges::equal(frame, job.workload.frames[job.workload.frame_at(n)])) {
      report("wrong", "frame " + std::to_string(n) + " is not the codestream that was written");
    }
    meter.count();
  }
  for (const Rate& rate : meter.rates()) report(rate);
  report("setup", std::to_string(std::min<std::size_t>(depth, media::parallel_reads())) + " threads");
}

}  // namespace jp2cuda::bench
