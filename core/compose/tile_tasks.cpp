#include "core/compose/tile_tasks.h"

#include "core/base/io_threads.h"
#include "core/base/tuning.h"
#include "core/packets/precinct_store.h"

namespace jp2cuda {
namespace {

const Mosaic::Source* source_of(const Wave::Tile* tile) {
  const Mosaic* mosaic = tile->first_user->mosaic.get();
  return mosaic ? &mosaic->sources[tile->in_mosaic().source] : nullptr;
}

// Tiles that follow each other in the file come in one request.
ByteSource prefetched(std::span<Wave::Tile* const> tiles, const std::atomic<bool>& cancelled) {
  const Mosaic& mosaic = *tiles.front()->first_user->mosaic;
  ByteSource bytes = source_of(tiles.front())->bytes.for_work(&cancelled);
  std::vector<ByteRange> ranges;
  for (const Wave::Tile* tile : tiles) {
    const std::optional<ByteRange> range = mosaic.bytes_of(tile->in_mosaic());
    if (range && !mosaic.is_read_by_ranges(tile->in_mosaic())) ranges.push_back(*range);
  }
  if (!bytes.in_memory()) bytes.prefetch(ranges, bytes.may_hang());
  return bytes;
}

}  // namespace

// One thread's.
class TileTasks::Maker {
 public:
  Maker(const TileTasks& owner, std::vector<Made>& made) : owner_(owner), made_(made) {}

  void add_all(std::span<Wave::Tile* const> tiles, const std::atomic<bool>& cancelled) {
    while (!tiles.empty()) {
      const Mosaic::Source* source = source_of(tiles.front());
      const auto run = tiles.first(
          std::ranges::find_if(tiles, [&](auto* tile) { return source_of(tile) != source; }) - tiles.begin());
      std::optional<ByteSource> bytes;
      const Status read = status_of([&] {
        if (source) bytes = prefetched(run, cancelled);
      });
      for (Wave::Tile* tile : run) {
        tile->frame.status =
            !read.ok() ? read : status_of([&] { bytes ? add_of_mosaic(*tile, *bytes) : add_picture(*tile); });
        tile->is_blank = !tile->frame.status.ok();
      }
      tiles = tiles.subspan(run.size());
    }
  }

 private:
  void add_picture(Wave::Tile& tile) {
    add_pieces(tile, *tile.first_user->picture, tile.first_user->picture_format);
  }

  // Broken headers are damage to the whole picture, like any other.
  void add_of_mosaic(Wave::Tile& tile, const ByteSource& bytes) {
    const ComposedItem& item = *tile.first_user;
    std::optional<Image> image;
    try {
      image = item.mosaic->open(tile.in_mosaic(), bytes);
    } catch (const Error& error) {
      if (!is_damage(error)) throw;
      tile.frame.damage = error.what();
      fail(Code::damaged, error.what());
    }
    if (!image->warnings().empty()) tile.warning = image->warnings().front();
    ArrayPlan plan = checked(plan_array(*image, item.choice.colors, item.choice.color));
    const Size size = image->source().selected_area({item.view.reduce}).size();
    if (size.width < tile.extent.width || size.height < tile.extent.height ||
        plan.layout.bands.size() != item.tile_channels) {
      fail(Code::invalid, "its size or its channels are not what the file says");
    }
    const ColorTransform transform = plan.request ? transform_for(item, *image, plan) : ColorTransform();
    if (!transform.warning().empty()) tile.warning = transform.warning();
    plan.layout.type = item.tile_type;
    add_pieces(tile, *image, {std::move(plan.layout), transform});
  }

  // The manager would compare the whole profile again for each tile.
  ColorTransform transform_for(const ComposedItem& item, const Image& image, const ArrayPlan& plan) {
    const Bytes profile = item.mosaic->icc_profile;
    const bool is_known = last_ && !profile.empty() && last_->mosaic == item.mosaic.get() &&
                          last_->appearance == plan.layout.picture &&
                          last_->channels == image.header().channels;
    if (!is_known) {
      last_ = {item.mosaic.get(), plan.layout.picture, image.header().channels,
               checked(owner_.colors_.transform(image, plan.layout.picture.value(), plan.request.value(),
                                                profile))};
    }
    return last_->transform;
  }

  void add_pieces(Wave::Tile& tile, const Image& image, const OutputFormat& format) {
    const ComposedItem& item = *tile.first_user;
    const Memory memory = owner_.queue_.device() ? Memory::device : Memory::host;
    for (const Wave::Piece& piece : tile.pieces) {
      auto task = std::make_unique<Item>(
          Request{image,
                  selection_for(image.source(), piece.area, item.view.reduce, item.choice.layers),
                  {.memory = memory, .planes = {{owner_.store_ + piece.offset, piece.pitch}}}},
          format);
      owner_.queue_.prepare(*task);
      made_.push_back({&tile, std::move(task)});
    }
  }

  struct KnownTransform {
    const Mosaic* mosaic;
    std::optional<Appearance> appearance;
    std::vector<Channel> channels;
    ColorTransform transform;
  };

  const TileTasks& owner_;
  std::vector<Made>& made_;
  std::optional<KnownTransform> last_;
};

// A reader that may hang gets all its requests at once from one thread, which can then join them.
void TileTasks::make(std::span<Wave::Tile* const> tiles, const std::atomic<bool>& cancelled) {
  const bool may_hang = std::ranges::any_of(
      tiles, [](const Wave::Tile* tile) { return source_of(tile) && source_of(tile)->bytes.may_hang(); });
  const auto threads = u32(std::clamp<u64>(may_hang ? 1 : tiles.size() / tuning::kItemsPerThread, 1,
                                           queue_.workers().max_threads()));
  std::vector<std::vector<Made>> shares(threads);
  io_parallel_for(threads, threads, [&](u32 share) {
    const std::size_t first = tiles.size() * share / threads;
    Maker(*this, shares[share])
        .add_all(tiles.subspan(first, tiles.size() * (share + 1) / threads - first), cancelled);
  });
  for (std::vector<Made>& share : shares) {
    for (auto& [tile, task] : share) {
      if (tile->is_blank) continue;
      tiles_.push_back(tile);
      job_.items.push_back(std::move(task));
    }
  }
}

void TileTasks::tell_tiles() const {
  for (std::size_t i = 0; i < tiles_.size(); ++i) {
    const Frame& frame = job_.items[i]->frame;
    Wave::Tile& tile = *tiles_[i];
    if (!frame.status.ok() && tile.frame.has_pixels()) tile.frame = frame;
    tile.is_blank |= !frame.has_pixels();
  }
}

}  // namespace jp2cuda
