#include "core/batch/batch_reader.h"

#include "core/jobs/tile_planner.h"

namespace jp2cuda {
namespace {

// The bytes of the slice's tiles, if it wants about all of them.
Bytes wanted_whole(const Slice& slice, const SliceLayout& layout) {
  constexpr u64 kMaxBytes = 1 << 30;
  constexpr u64 kMaxBytesPerSample = 5;  // more is padding, or components that are not wanted
  constexpr u64 kHeaderBytes = 4096;
  const Codestream& codestream = slice.task->source().codestream;
  if (!codestream.in_memory() || slice.kept || !slice.task->wants_every_packet(layout.output)) return {};
  const Bytes bytes = codestream.bytes_around(layout.tiles);
  return bytes.size() > std::min(kMaxBytes, kMaxBytesPerSample * layout.output.sample_count() + kHeaderBytes)
             ? Bytes()
             : bytes;
}

// Among the last few, since those of a picture's edges come between the others.
std::shared_ptr<const TileLayout> find_twin(std::span<const std::shared_ptr<const TileLayout>> made,
                                            const ImageSize& size, u32 tile, const TileRequest& request) {
  constexpr std::size_t kMaxTried = 4;
  for (const auto& layout : made.last(std::min(made.size(), kMaxTried))) {
    if (layout->serves(size, tile, request.windows, request.selection.reduce)) return layout;
  }
  return nullptr;
}

// A want of memory is the batch's to deal with. Any other failure is the picture's own.
void fail_picture(Task& task, Status status) {
  if (status.code == Code::out_of_memory) throw Error(status.code, status.message);
  task.frame.status = std::move(status);
}

}  // namespace

void BatchReader::find_layouts(std::span<const Slice> slices, LayoutCache& layouts, const Team& team) {
  clear();
  const u32 threads_each = std::max<u32>(team.size() / u32(slices.size()), 1);
  for (const Slice& slice : slices) {
    try {
      add_picture(slice, layouts, threads_each);
    } catch (const std::exception&) {
      fail_picture(*slice.task, current_failure());
    }
  }
}

void BatchReader::read_packets(LayoutCache& layouts, const Team& team) {
  fetch_local_files(team);
  const Team team_each = team.limited_to(team.size() / std::max(run_count_, 1U));
  team.for_each(run_count_, [&](u32 index) {
    try {
      read_run(*runs_[index], team_each);
    } catch (const std::exception&) {
      runs_[index]->status = current_failure();
    }
  });

  std::span<const std::unique_ptr<TileRun>> rest = std::span(runs_).first(run_count_);
  for (ParsedPicture& picture : pictures_) {
    const auto end = std::find_if(rest.begin(), rest.end(),
                                  [&](const auto& run) { return run->picture != picture.number; });
    picture.runs = {rest.begin(), end};
    rest = {end, rest.end()};
  }
  std::erase_if(pictures_, [&](const ParsedPicture& picture) { return !settle(picture, layouts); });
}

// Twice as many runs as threads even out the work.
void BatchReader::add_picture(const Slice& slice, LayoutCache& layouts, u32 threads) {
  const Task& task = *slice.task;
  if (task.cancelled) fail(Code::cancelled, "cancelled");
  std::shared_ptr<const SliceLayout> layout =
      layouts.find({task.source(), task.format, task.request.selection.reduce, task.whole, slice.area});
  const u64 tiles = layout->tiles.size();
  const Bytes codestream = wanted_whole(slice, *layout);
  const auto number = u32(pictures_.size());
  pictures_.push_back({slice,
                       std::move(layout),
                       codestream,
                       WorkAllowance(task.source().codestream.range().length, task.cost.samples),
                       number,
                       {}});
  if (slice.kept) keep_tiles(pictures_.back());

  const u64 runs = std::min<u64>(tiles, threads > 1 ? 2 * threads : 1);
  for (u64 i = 0; i < runs; ++i) {
    if (run_count_ == runs_.size()) runs_.push_back(std::make_unique<TileRun>(memory_));
    TileRun& run = *runs_[run_count_++];
    run.picture = number;
    run.first_tile = u32(tiles * i / runs);
    run.tile_count = u32(tiles * (i + 1) / runs) - run.first_tile;
  }
}

// Forgets the tiles above the slice, and makes a place for each that goes on below it.
void BatchReader::keep_tiles(const ParsedPicture& picture) const {
  const Slice& slice = picture.slice;
  const std::vector<u32>& tiles = picture.layout->tiles;
  const ImageSize& size = slice.task->source().codestream.size();
  if (!tiles.empty()) slice.kept->erase(slice.kept->begin(), slice.kept->lower_bound(tiles.front()));
  for (const u32 tile : tiles) {
    if (size.tile_area(tile).reduced(slice.task->request.selection.reduce).clipped(slice.task->whole).y1 >
        slice.area.y1) {
      slice.kept->try_emplace(tile, KeptTile{TileIndex(memory_)});
    }
  }
}

// Any other reader's pictures have been fetched by now.
void BatchReader::fetch_local_files(const Team& team) {
  std::vector<ParsedPicture*> local;
  for (ParsedPicture& picture : pictures_) {
    const ByteSource& source = picture.slice.task->source().codestream.source();
    if (!source.in_memory() && !source.may_hang()) local.push_back(&picture);
  }
  team.for_each(u32(local.size()), [&](u32 index) {
    const Team own = team.limited_to(team.size() / local.size());
    const auto for_each = [&](u32 count, const std::function<void(u32)>& body) { own.for_each(count, body); };
    ParsedPicture& picture = *local[index];
    Task& task = *picture.slice.task;
    picture.fetch_status = status_of([&] {
      if (picture.slice.kept) return task.fetch(picture.slice.area, for_each);
      task.tiles.fetch(picture.layout->tiles,
                       {picture.layout->output.windows(), task.decoded(), task.cancelled}, for_each);
    });
  });
}

void BatchReader::read_run(TileRun& run, const Team& team) const {
  const ParsedPicture& picture = pictures_[run.picture];
  check(picture.fetch_status);
  const Request& request = picture.slice.task->request;
  const Selection selection = picture.slice.task->decoded();
  const Codestream& codestream = request.image.source().codestream;
  const SliceLayout& layout = *picture.layout;
  const auto now = [&] {
    return request.time_stages ? std::chrono::steady_clock::now() : std::chrono::steady_clock::time_point();
  };
  WorkAllowance allowance = picture.allowance;
  TilePlanner planner(codestream.size(), picture.number, run.jobs, picture.codestream.data());
  const TileRequest wanted{layout.output.windows(), selection, picture.slice.task->cancelled};
  std::vector<std::shared_ptr<const TileLayout>> made;
  bool guessed_wrong = false;

  for (u32 i = run.first_tile; i < run.first_tile + run.tile_count; ++i) {
    const auto start = now();
    const u32 tile = layout.tiles[i];
    KeptTile* kept =
        picture.slice.kept && picture.slice.kept->contains(tile) ? &picture.slice.kept->at(tile) : nullptr;
    std::shared_ptr<const TileLayout> tile_layout = layout.tile_layouts[i];
    if (!tile_layout) tile_layout = find_twin(made, codestream.size(), tile, wanted);
    if (kept && tile_layout && tile_layout->tile != tile) tile_layout.reset();  // it needs its own geometry
    std::shared_ptr<const TileIndex> index = kept ? kept->index : nullptr;
    if (!index) {
      index = picture.slice.task->tiles.index(
          tile, wanted,
          {kept ? kept->own : run.index, tile_layout ? tile_layout->geometry : nullptr, allowance, team});
    }
    if (kept) kept->index = index;
    guessed_wrong |= !index;
    if (guessed_wrong) continue;  // to find all such tiles at once
    run.parse_time += now() - start;

    if (!tile_layout || tile_layout->geometry != index->geometry()) {
      tile_layout = std::make_shared<TileLayout>(codestream.size(), tile, index->geometry(),
                                                 layout.output.windows(), selection.reduce, memory_);
      if (run.tile_count > 1) made.push_back(tile_layout);
    }
    planner.plan(tile, *index, std::move(tile_layout), team);
    run.total_time += now() - start;
  }
  if (guessed_wrong) PictureTiles::fail_for_wrong_guess();
}

// Takes in what the picture's threads found, and caches its layout if they changed it. False if it has
// failed.
bool BatchReader::settle(const ParsedPicture& picture, LayoutCache& layouts) {
  std::shared_ptr<SliceLayout> changed;
  for (const auto& run : picture.runs) {
    if (!run->status.ok()) {
      fail_picture(*picture.slice.task, run->status);
      return false;
    }
    for (u32 i = 0; i < run->tile_count; ++i) {
      const auto& used = run->jobs.tiles[i].layout;
      if (used == picture.layout->tile_layouts[run->first_tile + i]) continue;
      if (!changed) changed = std::make_shared<SliceLayout>(*picture.layout);
      changed->tile_layouts[run->first_tile + i] = used;
    }
  }
  for (const auto& run : picture.runs) {
    for (const BlockLists& share : run->jobs.shares()) {
      if (!share.damage.empty()) picture.slice.task->note_damage(share.damage);
      if (share.ht_may_be_too_deep) picture.slice.task->ht_may_be_too_deep = true;
    }
  }
  if (changed) layouts.keep(std::move(changed));
  return true;
}

void BatchReader::clear() {
  pictures_.clear();
  for (const auto& run : std::span(runs_).first(std::exchange(run_count_, 0))) {
    run->index.release();
    run->jobs.clear();
    run->status = {};
    run->parse_time = run->total_time = {};
  }
}

double BatchReader::parse_share() const {
  Seconds parse{};
  Seconds total{};
  for (const auto& run : std::span(runs_).first(run_count_)) {
    parse += run->parse_time;
    total += run->total_time;
  }
  return total.count() > 0 ? parse / total : 0;
}

}  // namespace jp2cuda
