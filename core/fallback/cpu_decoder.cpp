#include "core/fallback/cpu_decoder.h"

#include <malloc.h>

#include "core/fallback/openjpeg.h"
#include "core/fallback/tile_cutter.h"
#include "core/jobs/job_lists.h"
#include "core/layout/output_plan.h"
#include "core/layout/slices.h"
#include "core/layout/tile_layout.h"
#include "kernels/pack/channels.h"
#include "kernels/pack/pixels.h"

namespace jp2cuda {
namespace {

// A call of OpenJPEG that takes less memory than this is short enough to wait for.
constexpr u64 kLongCallBytes = 2 << 20;

// OpenJPEG's smallest piece of work takes far more than the GPU's two rows. So a picture that does not fit in
// the whole budget, and therefore runs alone, may take some more: part of the constant beyond max-memory.
u64 stretched(u64 granted) {
  constexpr u64 kMaxBeyond = 24 << 20;
  return granted + std::min(15 * std::min(granted, kMaxBeyond), kMaxBeyond);
}

// Decodes some tiles side by side. Each lane has several, so that the lanes end at about the same time.
struct Lanes {
  void add(u64 tile_bytes) {
    total += tile_bytes;
    largest = std::max(largest, tile_bytes);
  }
  u32 count(u32 threads) const { return u32(std::clamp<u64>(total / largest / 4, 1, threads)); }

  u64 total = 0;
  u64 largest = 1;
};

// With the type known, and a loop of its own for samples that lie side by side, the compiler vectorises it.
template <class Sample, bool kFloats = false>
void store_row(const kernels::ComponentTarget to, u8* place, std::span<const i32> values, i32 level_shift,
               bool halved) {
  const kernels::SampleTarget& target = to.samples;
  const auto store_every = [&](std::size_t step) {
    for (std::size_t x = 0; x < values.size(); ++x) {
      const u32 code = target.encode((values[x] - level_shift) << halved);
      *reinterpret_cast<Sample*>(place + x * step) = Sample(kFloats ? to.float_of_code(code) : code);
    }
  };
  target.step == sizeof(Sample) ? store_every(sizeof(Sample)) : store_every(target.step);
}

auto row_storer_for(const kernels::ComponentTarget& to) {
  const u32 bytes = to.samples.bytes;
  if (to.has_floats) return bytes == 2 ? store_row<u16, true> : store_row<u32, true>;
  return bytes == 1 ? store_row<u8> : bytes == 2 ? store_row<u16> : store_row<u32>;
}

class CpuPicture {
 public:
  CpuPicture(const Request& request, const OutputFormat& format, const Area& whole,
             const CpuResources& resources)
      : request_(request),
        format_(format),
        source_(request.image.source()),
        size_(source_.codestream.size()),
        decoded_(source_.decoded_for(request.selection)),
        reduce_(request.selection.reduce),
        whole_(whole),
        resources_(resources) {}

  CpuResult decode() {
    resources_.abandoned.wait(resources_.cancelled);
    timed(Stage::parse, [&] { inspect(); });
    share_memory();
    for (Area slice = slice_at(whole_.y0); !slice.empty(); slice = slice_at(slice.y1)) {
      const OutputPlan output = plan(slice);
      const auto scratch = std::make_unique_for_overwrite<u8[]>(output.scratch_bytes());
      const Target target{slice, output.windows(),
                          output.jobs(output.slice_of(request_.destination.planes), scratch.get())};
      timed(Stage::blocks, [&] { decode_tiles(target); });
      timed(Stage::pack, [&] { pack(target.jobs, output.palette()); });
    }
    return result_;
  }

 private:
  // Where a slice's samples go.
  struct Target {
    Area slice;
    const std::vector<Area>& windows;
    OutputJobs jobs;
  };

  OutputPlan plan(const Area& slice) const { return {source_, format_, reduce_, whole_, slice}; }

  template <class Work>
  void timed(Stage stage, Work work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    if (request_.time_stages) result_.times[std::size_t(stage)] += std::chrono::steady_clock::now() - start;
  }

  void require_room(u64 bytes, u32 tile) const {
    if (bytes <= stretched(resources_.bytes)) return;
    fail(Code::out_of_memory, "without a GPU, tile ", tile, " needs ", bytes,
         " bytes at once, and max-memory is ", resources_.bytes);
  }

  void inspect() {
    const OutputPlan output = plan(whole_);
    const TileRequest wanted{output.windows(), decoded_, resources_.cancelled};
    const std::vector<u32> tiles = tiles_touched(size_, output.windows(), decoded_.reduce);
    PictureTiles& data = resources_.tiles;
    if (!source_.codestream.source().may_hang()) data.fetch(tiles, wanted, resources_.parallel_for);
    const std::vector<TileCounts> counts = count_tiles(source_.codestream, tiles, data, output.windows());
    for (const TileCounts& tile : counts) require_room(inspection_bytes(tile), tile.tile);
    Inspection inspection = inspect_tiles(source_.codestream, counts, data, wanted, resources_.parallel_for);
    tiles_ = std::move(inspection.tiles);
    result_.damage = std::move(inspection.damage);
    main_header_ = tidy_main_header(source_.codestream);
  }

  // Between the scratch planes of a slice and OpenJPEG. If not all fits, the planes get up to a quarter.
  void share_memory() {
    const u64 scratch = plan(whole_).scratch_bytes();
    const u64 of_row = ceil_div<u64>(scratch, whole_.height());
    const u64 min_scratch =
        std::min(scratch, std::max(stretched(resources_.bytes) / 4, kMinSliceRows * of_row));
    u64 needed = min_scratch;
    u64 wanted = scratch;
    for (const InspectedTile& tile : tiles_) {
      if (tile.packet_bytes > 0) {
        const TileCutter cutter(source_, tile.counts, whole_, reduce_);
        needed = std::max(needed, min_scratch + cutter.min_bytes());
        wanted = std::max(wanted, scratch + cutter.uncut(1).bytes);
      }
      require_room(needed, tile.counts.tile);
    }
    const u64 memory = stretched(resources_.bytes);
    const u64 for_scratch = wanted <= memory ? scratch : min_scratch;
    slice_rows_ =
        for_scratch == scratch ? whole_.height() : u32(for_scratch / of_row / kMinSliceRows * kMinSliceRows);
    room_ = memory - for_scratch;
  }

  Area slice_at(u32 top) const { return slice_from(size_, reduce_, whole_, top, slice_rows_); }

  bool touches(const Target& target, u32 tile) const {
    for (u32 c = 0; c < target.windows.size(); ++c) {
      if (!size_.component_area(size_.tile_area(tile), c, decoded_.reduce)
               .clipped(target.windows[c])
               .empty()) {
        return true;
      }
    }
    return false;
  }

  void decode_tiles(const Target& target) {
    std::vector<const InspectedTile*> coded;
    Lanes lanes;
    for (const InspectedTile& tile : tiles_) {
      if (!touches(target, tile.counts.tile)) continue;
      if (tile.packet_bytes == 0) {
        store(target, tile, size_.tile_area(tile.counts.tile), nullptr);
      } else {
        coded.push_back(&tile);
        lanes.add(TileCutter(source_, tile.counts, target.slice, reduce_).uncut(1).bytes);
      }
    }
    const u32 count = u32(std::clamp<u64>(room_ / lanes.largest, 1, lanes.count(resources_.threads)));
    std::atomic<std::size_t> next = 0;
    resources_.parallel_for(count, [&](u32 /*lane*/) {
      for (std::size_t i = next++; i < coded.size(); i = next++) {
        decode_tile(target, *coded[i], room_ / count, ceil_div(resources_.threads, count));
      }
    });
  }

  void decode_tile(const Target& target, const InspectedTile& tile, u64 room, u32 threads) {
    const auto codestream =
        std::make_shared<TidyCodestream>(size_, main_header_, tile.parts, tile.packet_bytes);
    for (const TileCutter::Cut& cut :
         TileCutter(source_, tile.counts, target.slice, reduce_).cuts(room, threads)) {
      throw_if_cancelled(resources_.cancelled);
      try {
        store(target, tile, cut.kept, call_openjpeg(codestream, cut, tile.components).get());
      } catch (const Error& error) {
        if (error.code() != Code::damaged) throw;
        return give_up(target, tile);
      }
      if (cut.bytes >= kLongCallBytes) trim_heap();
    }
  }

  // OpenJPEG gives nothing of a tile that has a corrupt HT block.
  void give_up(const Target& target, const InspectedTile& tile) {
    if (tile.ht_may_be_too_deep) check(too_deep_or_corrupt(tile.counts.tile));
    store(target, tile, size_.tile_area(tile.counts.tile), nullptr);
    const std::lock_guard lock(damage_mutex_);
    if (result_.damage.empty()) result_.damage = corrupt_block_in(tile.counts.tile);
  }

  // malloc keeps what each thread has freed. Over many threads that can come to several times a tight budget.
  void trim_heap() const {
    constexpr u64 kAmpleBudget = 64;  // pictures like this one
    if (resources_.budget / kAmpleBudget < resources_.bytes) malloc_trim(0);
  }

  std::shared_ptr<OpenJpegSamples> call_openjpeg(const std::shared_ptr<TidyCodestream>& codestream,
                                                 const TileCutter::Cut& cut,
                                                 const std::vector<u32>& components) const {
    auto samples = std::make_shared<OpenJpegSamples>();
    const auto call = [codestream, cut, components, samples, selection = decoded_] {
      *samples = decode_with_openjpeg(*codestream, selection, cut.decoded, components, cut.threads);
    };
    try {
      cut.bytes < kLongCallBytes ? call() : resources_.abandoned.run(call, resources_.cancelled);
    } catch (const std::exception&) {
      codestream->close();  // an abandoned call may outlive the image's bytes
      throw;
    }
    return samples;
  }

  // Without samples, the area comes out as the GPU leaves a blank tile: at the middle of its range.
  void store(const Target& target, const InspectedTile& tile, const Area& on_grid,
             const OpenJpegSamples* samples) const {
    for (u32 c = 0; c < target.windows.size(); ++c) {
      const Area& window = target.windows[c];
      const Area area = size_.component_area(on_grid, c, decoded_.reduce).clipped(window);
      const bool is_centred = size_.components[c].is_signed || size_.components[c].depth > kMaxTidyDepth;
      const i32 level_shift = is_centred ? 0 : target.jobs.targets[c].half_range;
      const bool halved = std::ranges::binary_search(tile.halved, c);
      const kernels::ComponentTarget& to = target.jobs.targets[c];
      const auto store_as = row_storer_for(to);
      const std::vector<i32> blank(samples ? 0 : area.width(), level_shift);
      for_each_row(area.size(), [&](u32 row) {
        const i32* from = blank.data();
        if (samples) {
          const auto& [held, values] = samples->planes[c];
          from = values + u64(area.y0 + row - held.y0) * held.width() + (area.x0 - held.x0);
        }
        store_as(to, to.samples.at(area.x0 - window.x0, area.y0 + row - window.y0), {from, area.width()},
                 level_shift, halved);
      });
    }
  }

  void pack(const OutputJobs& jobs, const std::vector<i32>& palette) const {
    for (const kernels::MapJob& job : jobs.maps) {
      for_each_row({job.width, job.height}, [&](u32 y) {
        for (u32 x = 0; x < job.width; ++x) kernels::map_sample(job, palette.data(), x, y);
      });
    }
    for (const kernels::PackJob& job : jobs.packs) {
      const Size cells{job.cells_across(), job.cells_down()};
      for_each_row(cells, [&](u32 y) {
        for (u32 x = 0; x < cells.width; ++x) kernels::pack_cell(job, x, y);
      });
    }
  }

  template <class Body>
  void for_each_row(Size size, Body body) const {
    constexpr u32 kSamplesAtOnce = 1 << 16;
    if (size.width == 0) return;
    const u32 rows = ceil_div(kSamplesAtOnce, size.width);
    resources_.parallel_for(ceil_div(size.height, rows), [&](u32 share) {
      if (resources_.cancelled) return;
      for (u32 y = share * rows; y < std::min(size.height, (share + 1) * rows); ++y) body(y);
    });
    throw_if_cancelled(resources_.cancelled);
  }

  const Request& request_;
  const OutputFormat& format_;
  const Image::Source& source_;
  const ImageSize& size_;
  const Selection decoded_;
  const u32 reduce_;  // of the output
  const Area whole_;
  const CpuResources& resources_;

  std::vector<InspectedTile> tiles_;
  std::vector<u8> main_header_;
  u32 slice_rows_ = 0;
  u64 room_ = 0;  // for OpenJPEG
  CpuResult result_;
  std::mutex damage_mutex_;
};

}  // namespace

u64 cpu_working_bytes(const Image::Source& source, const Area& whole, const Selection& selection,
                      const OutputFormat& format, u32 max_threads, u64 budget) {
  const auto wanted = guarded([&] {
    const OutputPlan output(source, format, selection.reduce, whole, whole);
    const Codestream& codestream = source.codestream;
    const std::vector<u32> touched =
        tiles_touched(codestream.size(), output.windows(), source.levels_dropped(selection.reduce));
    const std::vector<TileCounts> tiles =
        codestream.in_memory() ? count_tiles(codestream, touched, PictureTiles(codestream), output.windows())
                               : estimate_tiles(codestream, touched, output.windows());
    u64 inspection = 0;
    Lanes lanes;
    for (const TileCounts& tile : tiles) {
      inspection = std::max(inspection, inspection_bytes(tile));
      lanes.add(TileCutter(source, tile, whole, selection.reduce).uncut(max_threads).bytes);
    }
    return std::max(inspection, output.scratch_bytes() + lanes.count(max_threads) * lanes.largest);
  });
  return wanted.ok() ? std::min(*wanted, budget) : budget;
}

CpuResult decode_on_cpu(const Request& request, const OutputFormat& format, const Area& whole,
                        const CpuResources& resources) {
  return CpuPicture(request, format, whole, resources).decode();
}

}  // namespace jp2cuda
