#include "core/fallback/cpu_engine.h"

#include "core/fallback/openjpeg.h"
#include "core/plan/slicer.h"
#include "core/plan/tile_planner.h"
#include "core/runtime/stage_scope.h"
#include "kernels/pack/pixels.h"

namespace jp2cuda {
namespace {

[[noreturn]] void refuse(const char* feature) {
  fail(Code::unsupported, "OpenJPEG cannot decode ", feature, " correctly, and no GPU is in use");
}

// Given one of these, OpenJPEG may give wrong pixels and no error. Its HT decoder, for one, takes a single
// set of passes from a single packet.
void require_decodable(const TileReader& tile, const JobLists& jobs) {
  for (const kernels::ClassicJob& job : jobs.classic) {
    if (job.roi_shift && (job.style & kernels::style::kBypass)) {
      refuse("a region of interest with arithmetic coder bypass");
    }
  }
  for (const Resolution& resolution : tile.geometry().resolutions()) {
    if (resolution.style & kernels::style::kMixed) refuse("a mix of HT and classic code-blocks");
  }
  if (jobs.ht.empty()) return;
  if (tile.parameters().coding().layers > 1) refuse("HTJ2K with several quality layers");
  for (const kernels::HtJob& job : jobs.ht) {
    if (job.roi_shift) refuse("HTJ2K with a region of interest");
  }
  for (const Piece& piece : tile.blocks().pieces()) {
    if (piece.first_pass >= 3 && tile.blocks().block_of(piece).coder == CodeBlock::Coder::ht) {
      refuse("HTJ2K with placeholder passes or several HT sets");
    }
  }
}

// A marker among an HT block's MEL bytes makes OpenJPEG 2.5.0 abort the process. They lie in the suffix of
// the cleanup segment, whose length is in its last twelve bits.
void require_no_markers(const TileReader& reader, u32 tile) {
  for (const Piece& piece : reader.blocks().pieces()) {
    const bool ht = reader.blocks().block_of(piece).coder == CodeBlock::Coder::ht;
    if (!ht || piece.first_pass != 0 || piece.length < 2) continue;
    const u8* end = piece.data + piece.length;
    const u32 suffix = std::min<u32>(16 * end[-1] + (end[-2] & 15), piece.length);
    if (std::adjacent_find(end - suffix, end, [](u8 a, u8 b) { return a == 0xFF && b > 0x8F; }) != end) {
      fail(Code::invalid, "tile ", tile, ": an HT code-block is corrupt");
    }
  }
}

Area bounding(const Area& a, const Area& b) {
  return {std::min(a.x0, b.x0), std::min(a.y0, b.y0), std::max(a.x1, b.x1), std::max(a.y1, b.y1)};
}

// The part of some large tiles to ask OpenJPEG for, on the full-size reference grid.
Area area_around(const Area& slice, const Area& whole_tiles, const ImageSize& size, u32 reduce) {
  i64 margin = 1;
  for (const Channel& component : size.components) {
    margin = std::max<i64>({margin, component.step_x, component.step_y});
  }
  const i64 scale = i64(1) << reduce;
  return Area::within(whole_tiles, (slice.x0 - margin) * scale, (slice.y0 - margin) * scale,
                      (slice.x1 + margin) * scale, (slice.y1 + margin) * scale);
}

// Given part of a tile, OpenJPEG leaves HT blocks blank and fails if a component has no sample there. So it
// gets whole tiles, unless they are large and `may_crop`.
void choose_area(CpuEngine::Tiles& tiles, const ImageSize& size, const Area& slice, u32 reduce,
                 bool may_crop) {
  constexpr u64 kLargeArea = 1 << 22;
  if (tiles.coded.empty()) return;
  tiles.area = size.tile_area(tiles.coded.front().tile);
  for (const TileShare& share : tiles.coded) tiles.area = bounding(tiles.area, size.tile_area(share.tile));
  if (may_crop && tiles.area.count() >= kLargeArea) tiles.area = area_around(slice, tiles.area, size, reduce);
}

// Reads and plans the tiles as the GPU path would, for the sake of its limits, refusals and damage reports.
CpuEngine::Tiles inspect_tiles(FrameTask& task, const OutputPlan& output, const Area& slice) {
  const TimedStage timed(task, Stage::parse);
  const Codestream& codestream = task.source().codestream;
  const Selection& selection = task.request.selection;
  // OpenJPEG sets up every code-block of a tile, whether or not it has data, and needs far more memory for
  // each.
  constexpr u64 kUnitsOfBlock = 8;
  WorkAllowance allowance(codestream.bytes().size(), 2 * kUnitsOfBlock * output.sample_count());
  TileReader reader;
  JobLists jobs;
  CpuEngine::Tiles tiles;
  bool may_crop = true;
  for (const u32 tile : tiles_touched(codestream.size(), output.windows(), selection.reduce)) {
    reader.read(codestream, tile, selection, allowance);
    jobs.clear();
    TilePlanner(codestream.size(), reader, tile, output.windows(), selection.reduce, jobs).plan();
    task.note_damage(jobs.damage);
    const std::optional<TileShare> share = sound_share(codestream, tile, reader, selection);
    if (!share) {
      tiles.blank.push_back(tile);
      continue;
    }
    require_decodable(reader, jobs);
    require_no_markers(reader, tile);
    for (const Resolution& resolution : reader.geometry().resolutions()) {
      allowance.charge(
          kUnitsOfBlock *
          resolution.area.cells(resolution.block_width_log2, resolution.block_height_log2).count());
    }
    tiles.coded.push_back(*share);
    may_crop &= jobs.ht.empty();
  }
  choose_area(tiles, codestream.size(), slice, selection.reduce, may_crop);
  return tiles;
}

}  // namespace

void CpuEngine::decode(FrameTask& task, Done done) noexcept {
  try {
    Slicer slicer(task.source(), task.whole, task.request.selection.reduce, budget_);
    do {
      if (task.cancelled) fail(Code::cancelled, "cancelled");
      decode_slice(task, slicer.slice());
    } while (slicer.advance());
  } catch (const std::exception&) {
    task.frame.status = current_failure();
  }
  done();
}

void CpuEngine::decode_slice(FrameTask& task, const Area& slice) {
  const Request& request = task.request;
  const u32 reduce = request.selection.reduce;
  const OutputPlan output(task.source(), request.destination.layout, reduce, task.whole, slice);
  const Tiles tiles = inspect_tiles(task, output, slice);
  // OpenJPEG holds each sample as a word, twice over.
  if (const u64 needed = 8 * task.source().sample_count(tiles.area.reduced(reduce)); needed > budget_) {
    fail(Code::out_of_memory, "the frame needs ", needed, " bytes at once, and max-memory is ", budget_);
  }
  const std::shared_ptr<u8> scratch = allocate_host(output.scratch_bytes());
  const OutputJobs jobs = output.jobs(output.slice_of(request.destination.planes), scratch.get());
  decode_components(task, output, jobs, tiles);

  const TimedStage timed(task, Stage::pack);
  for (const kernels::MapJob& job : jobs.maps) {
    for_each_row(job.height, [&](u32 y) {
      for (u32 x = 0; x < job.width; ++x) kernels::map_sample(job, output.palette().data(), x, y);
    });
  }
  if (!jobs.pack) return;
  const kernels::PackLaunch& pack = *jobs.pack;
  for_each_row(kernels::cells_down(pack), [&](u32 y) {
    for (u32 x = 0; x < kernels::cells_across(pack); ++x) kernels::pack_cell(pack, x, y);
  });
}

// Blank tiles come out as the GPU leaves them: at the middle of their range.
void CpuEngine::decode_components(FrameTask& task, const OutputPlan& output, const OutputJobs& jobs,
                                  const Tiles& tiles) {
  const TimedStage timed(task, Stage::blocks);
  const Codestream& codestream = task.source().codestream;
  const ImageSize& size = codestream.size();
  const Selection& selection = task.request.selection;
  const std::vector<Area>& windows = output.windows();
  const auto write = [&](u32 tile, u32 c, const Area& bounds, const auto& value_at) {
    const Area area = size.component_area(size.tile_area(tile), c, selection.reduce).clipped(bounds);
    const kernels::SampleTarget target = jobs.targets[c].samples;
    for (u32 y = area.y0; y < area.y1; ++y) {
      for (u32 x = area.x0; x < area.x1; ++x) {
        target.store(x - windows[c].x0, y - windows[c].y0, value_at(x, y));
      }
    }
  };
  for (const u32 tile : tiles.blank) {
    for (u32 c = 0; c < windows.size(); ++c) write(tile, c, windows[c], [](u32, u32) { return 0; });
  }
  if (tiles.coded.empty()) return;

  const std::vector<u8> tidy = tidy_codestream(codestream, tiles.coded);
  const u32 threads = ceil_div(workers_.most_threads(), task.frames_in_flight);
  decode_with_openjpeg(tidy, selection, tiles.area, threads, [&](const OpenJpegSamples& samples) {
    const u32 c = samples.component;
    const i32 level_shift = size.components[c].is_signed ? 0 : jobs.targets[c].half_range;
    for (const TileShare& share : tiles.coded) {
      write(share.tile, c, windows[c].clipped(samples.area), [&](u32 x, u32 y) {
        return samples.values[u64(y - samples.area.y0) * samples.area.width() + (x - samples.area.x0)] -
               level_shift;
      });
    }
  });
}

void CpuEngine::for_each_row(u32 rows, const std::function<void(u32)>& body) {
  constexpr u32 kRowsAtOnce = 64;
  workers_.parallel_for(ceil_div(rows, kRowsAtOnce), [&](u32 share) {
    for (u32 y = share * kRowsAtOnce; y < std::min(rows, (share + 1) * kRowsAtOnce); ++y) body(y);
  });
}

std::shared_ptr<u8> CpuEngine::allocate_host(std::size_t bytes) {
  constexpr std::align_val_t kAlignment{64};
  return {static_cast<u8*>(operator new(bytes, kAlignment)),
          [](u8* memory) { operator delete(memory, kAlignment); }};
}

}  // namespace jp2cuda
