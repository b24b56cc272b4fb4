#include "core/compose/wave.h"

#include "core/base/tuning.h"
#include "core/layout/arena.h"
#include "core/layout/formats.h"

namespace jp2cuda {
namespace {

// A GPU makes the rows for the host twice, and for the device this only bounds one launch.
u64 bytes_of_result_row(const ComposedItem& item) {
  const u64 samples = u64(item.view.size.width) * item.layout.bands.size();
  return item.destination.memory == Memory::device ? samples / 4 + 1 : samples * bytes_of(item.layout.type);
}

u32 plane_count(const ComposedItem& item) { return item.mosaic ? item.mosaic->planes : 1; }

// A failure goes before damage, and otherwise the first is told.
void tell_item(const Wave::Tile& tile, ComposedItem& item) {
  const auto named = [&](const std::string& text) {
    return item.mosaic ? concat("tile ", tile.number, ": ", text) : text;
  };
  const Frame& frame = tile.frame;
  if (!frame.status.ok() && item.frame.has_pixels() && (item.frame.status.ok() || !frame.has_pixels())) {
    item.frame.status = {frame.status.code, named(frame.status.message)};
    item.frame.damage = frame.has_pixels() ? named(frame.damage) : "";
  }
  if (item.warning.empty() && !tile.warning.empty()) item.warning = named(tile.warning);
}

}  // namespace

// A band has at least a row of tiles if those are decoded whole, and where it can, it ends with one.
u32 Wave::rows_that_fit(const ComposedItem& item, u32 first_row) const {
  constexpr u32 kMinSourceRows = 64;
  const View::Axis& y = item.view.y;
  const double source_row_bytes = double(std::min(item.view.source_size().width, item.view.x.raster)) *
                                  double(item.pixel_bytes() * plane_count(item));
  const double fitting = double(max_bytes_ - std::min(bytes_, max_bytes_)) /
                         (y.step * source_row_bytes + double(bytes_of_result_row(item)));
  const u32 least = is_decoded_whole(item) ? y.tile : kMinSourceRows;
  const double rows = std::max({fitting, std::min<double>(least / y.step, least), 1.0});
  const u32 left = item.view.size.height - first_row;
  if (rows >= left) return left;
  const auto past_tile = u32((i64(y.origin) + first_row + u32(rows)) % y.tile);
  return y.step == 1 && y.origin >= 0 && past_tile < u32(rows) ? u32(rows) - past_tile : u32(rows);
}

u32 Wave::add(ComposedItem& item, u32 first_row) {
  const u32 rows = rows_that_fit(item, first_row);
  bands_.push_back({&item, first_row, first_row + rows});
  bytes_ += rows * bytes_of_result_row(item);
  for (u32 plane = 0; plane < plane_count(item); ++plane) {
    const auto is_in_plane = [&](const ArrayLayout::Band& band) {
      return band.index / item.tile_channels == plane;
    };
    if (std::ranges::any_of(item.layout.bands, is_in_plane)) add_cover(plane);
  }
  if (first_row + rows < item.view.size.height) bytes_ = max_bytes_;
  return first_row + rows;
}

// Windows of one picture share its packets in the job queue, so only a mosaic's items share a number here.
u64 Wave::number_of(const ComposedItem& item) {
  const auto is_same = [&](const ComposedItem* other) {
    return other->mosaic && other->choice == item.choice;
  };
  if (!item.mosaic || rasters_.empty() || !is_same(rasters_.back())) rasters_.push_back(&item);
  return rasters_.size() - 1;
}

bool Wave::is_decoded_whole(const ComposedItem& item) const {
  return whole_tiles_ && item.mosaic &&
         u64(item.view.x.tile) * item.view.y.tile <= tuning::kMaxSmallPicture / item.tile_channels;
}

void Wave::add_cover(u32 plane) {
  const auto [item, first_row, end_row] = bands_.back();
  const View& view = item->view;
  Cover cover{u32(bands_.size() - 1), plane};
  cover.x = view.x.part(0, view.size.width, cover.left);
  cover.y = view.y.part(first_row, end_row, cover.top);
  cover.first_use = u32(uses_.size());
  const Area needed{cover.left, cover.top, cover.left + cover.x.count, cover.top + cover.y.count};
  const Size tile{view.x.tile, view.y.tile};
  const Size grid{ceil_div(view.x.raster, tile.width), ceil_div(view.y.raster, tile.height)};
  cover.across = ceil_div(needed.x1, tile.width) - needed.x0 / tile.width;
  const u64 raster = number_of(*item);

  for (u32 top = needed.y0 - cover.y.phase; top < needed.y1 && !needed.empty(); top += tile.height) {
    for (u32 left = needed.x0 - cover.x.phase; left < needed.x1; left += tile.width) {
      const u64 number = (u64(plane) * grid.height + top / tile.height) * grid.width + left / tile.width;
      const Size extent{std::min(tile.width, view.x.raster - left),
                        std::min(tile.height, view.y.raster - top)};
      Use& use =
          uses_.emplace_back(Use{Area::within({0, 0, tile.width, tile.height}, i64(needed.x0) - left,
                                              i64(needed.y0) - top, needed.x1 - left, needed.y1 - top)});
      bytes_ += sizeof(Use) + sizeof(kernels::SourceTile);
      if (item->mosaic && item->mosaic->levels[view.level].tiles[number].range.length == 0) continue;
      const auto [entry, is_new] = tiles_.try_emplace({raster, number}, UsedTile{{item, number, extent}});
      entry->second.uses.push_back(u32(uses_.size() - 1));
      use.tile = &entry->second;
      const u64 pixels = !is_decoded_whole(*item) ? use.area.count()
                         : is_new                 ? u64(extent.width) * extent.height
                                                  : 0;
      bytes_ += pixels * item->pixel_bytes() + (is_new ? tuning::kBytesOfOpenTile : 0);
    }
  }
  cover.end_use = u32(uses_.size());
  covers_.push_back(cover);
}

// The box around all that is needed of a tile is decoded once, unless most of it would be wasted.
void Wave::choose_pieces(UsedTile& tile) {
  constexpr u64 kMaxWaste = 4;
  Area box = uses_[tile.uses.front()].area;
  u64 needed = 0;
  for (const u32 use : tile.uses) {
    const Area& area = uses_[use].area;
    box = {std::min(box.x0, area.x0), std::min(box.y0, area.y0), std::max(box.x1, area.x1),
           std::max(box.y1, area.y1)};
    needed += area.count();
  }
  if (is_decoded_whole(*tile.first_user)) {
    tile.pieces.push_back({{0, 0, tile.extent.width, tile.extent.height}});
  } else if (box.count() <= kMaxWaste * needed) {
    tile.pieces.push_back({box});
  } else {
    for (const u32 use : tile.uses) {
      uses_[use].piece = u32(tile.pieces.size());
      tile.pieces.push_back({uses_[use].area});
    }
  }
}

u64 Wave::place_pieces() {
  Arena store;
  for (auto& [key, tile] : tiles_) {
    choose_pieces(tile);
    for (Piece& piece : tile.pieces) {
      piece.pitch = round_up(piece.area.width() * tile.first_user->pixel_bytes(), 16);
      piece.offset = store.take(piece.pitch * piece.area.height());
    }
    listed_.push_back(&tile);
  }
  return store.size();
}

Resampling Wave::resampling(const u8* store) {
  Resampling step{.store = store};
  for (const auto& [item, first_row, end_row] : bands_) {
    Resampling::Band& band = step.bands.emplace_back(
        Resampling::Band{item->destination.memory, item->destination.planes,
                         sizes_for({{item->view.size.width, end_row - first_row}}, item->layout)});
    for (Plane& plane : band.planes) plane.data = static_cast<u8*>(plane.data) + first_row * plane.pitch;
  }
  for (const Cover& cover : covers_) {
    ComposedItem& item = *bands_[cover.band].item;
    add_jobs(cover, step);
    for (u32 i = 0; i < cover.end_use - cover.first_use; ++i) {
      const Use& use = uses_[cover.first_use + i];
      kernels::SourceTile& entry = step.tiles.emplace_back();
      if (use.tile) tell_item(*use.tile, item);
      if (!use.tile || use.tile->is_blank) continue;
      const Piece& piece = use.tile->pieces[use.piece];
      const i64 x = i64(i % cover.across) * cover.x.tile - cover.x.phase + piece.area.x0;
      const i64 y = i64(i / cover.across) * cover.y.tile - cover.y.phase + piece.area.y0;
      entry = {i64(piece.offset) - y * i64(piece.pitch) - x * i64(item.pixel_bytes()), piece.pitch};
    }
  }
  return step;
}

void Wave::add_jobs(const Cover& cover, Resampling& step) const {
  const auto [item, first_row, end_row] = bands_[cover.band];
  const std::size_t first_job = step.jobs.size();
  for (u32 band = 0; band < item->layout.bands.size(); ++band) {
    const u32 channel = item->layout.bands[band].index;
    if (channel / item->tile_channels != cover.plane) continue;
    if (step.jobs.size() == first_job || step.jobs.back().job.channels == kernels::ResampleJob::kChannels) {
      step.jobs.push_back({{.x = cover.x,
                            .y = cover.y,
                            .width = item->view.size.width,
                            .height = end_row - first_row,
                            .first_tile = u32(step.tiles.size()),
                            .tiles_across = cover.across,
                            .pixel_bytes = u32(item->pixel_bytes()),
                            .background = item->mosaic ? item->mosaic->background : 0,
                            .flag = cover.band,
                            .from = kernels::Number(item->tile_type),
                            .to = item->number,
                            .flips = item->flips}});
    }
    auto& [job, targets] = step.jobs.back();
    job.sources[job.channels] = channel % item->tile_channels;
    job.scales[job.channels] = scale_of(item->layout, band);
    targets[job.channels++] = target_of(item->layout, band);
  }
}

}  // namespace jp2cuda
